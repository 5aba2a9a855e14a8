apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: warmstart
resources:
  - dispatch.yaml
  - work.yaml
  - scaling.yaml
  - serve.yaml
  - rescore.yaml
images:
  # Replace with where you pushed the image. This name resolves nowhere, so nobody else's image can be pulled.
  - name: warmstart
    newName: registry.invalid/warmstart
    newTag: 0.3.0
