# kubectl apply -k . needs three Secrets:
# - attestd has REDIS_URL, GATEWAY_TOKEN, BACKEND_TOKEN, OPERATOR_TOKEN and PRUNER_TOKEN.
# - attestd-tls, of type kubernetes.io/tls, has a certificate for the name "attestd".
# - attestd-tokens has token-key.pem, which attestd tokens new-key makes.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - manifests.yaml
  # Add prune.yaml here once you have read it. It deletes data, and it gets its image from this file.
# Its name follows its content, so a change rolls the pods.
configMapGenerator:
  - name: attestd
    files: [attestd.yaml]
images:
  - name: attestd
    newName: attestd # where you have pushed the image
    newTag: 0.4.0
