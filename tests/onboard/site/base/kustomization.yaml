resources: [operators.yaml, stack.yaml]
