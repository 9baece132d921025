# Yours to edit: add patches and resources here. Render never overwrites it.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../../generated/training
