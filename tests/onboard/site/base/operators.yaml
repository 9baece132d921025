apiVersion: v1
kind: Namespace
metadata: {name: openshift-nfd}
---
apiVersion: v1
kind: Namespace
metadata: {name: nvidia-gpu-operator}
---
apiVersion: operators.coreos.com/v1
kind: OperatorGroup
metadata: {name: nfd, namespace: openshift-nfd}
spec: {targetNamespaces: [openshift-nfd], upgradeStrategy: Default}
---
apiVersion: operators.coreos.com/v1
kind: OperatorGroup
metadata: {name: gpus, namespace: nvidia-gpu-operator}
spec: {targetNamespaces: [nvidia-gpu-operator]}
---
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata: {name: nfd, namespace: openshift-nfd}
spec: {name: nfd, channel: stable, source: redhat-operators, sourceNamespace: openshift-marketplace}
---
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata: {name: gpu-operator-certified, namespace: nvidia-gpu-operator}
spec:
  name: gpu-operator-certified
  channel: v26.7
  source: certified-operators
  sourceNamespace: openshift-marketplace
