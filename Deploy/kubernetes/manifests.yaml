apiVersion: apps/v1
kind: Deployment
metadata:
  name: attestd
spec:
  replicas: 3
  selector:
    matchLabels: {app.kubernetes.io/name: attestd}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels: {app.kubernetes.io/name: attestd}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9464"}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: attestd}
      containers:
        - name: attestd
          image: attestd
          envFrom:
            - secretRef: {name: attestd}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: http, containerPort: 8471}
            - {name: metrics, containerPort: 9464}
          # Over HTTP, since Kubernetes's gRPC probe has no TLS.
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            initialDelaySeconds: 5
            timeoutSeconds: 5
          lifecycle:
            # Clients hear of a pod's end a little after the pod does.
            preStop:
              exec: {command: [sleep, "5"]}
          resources:
            requests: {cpu: "2", memory: 256Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: configuration, mountPath: /etc/attestd, readOnly: true}
            - {name: tls, mountPath: /etc/attestd-tls, readOnly: true}
            - {name: tokens, mountPath: /etc/attestd-tokens, readOnly: true}
      volumes:
        - name: configuration
          configMap: {name: attestd}
        - name: tls
          secret: {secretName: attestd-tls, defaultMode: 0440}
        - name: tokens
          secret: {secretName: attestd-tokens, defaultMode: 0440}
---
# Headless, so that a gRPC client with round_robin reaches every pod.
apiVersion: v1
kind: Service
metadata:
  name: attestd
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: attestd}
  # Both speak TLS. Without appProtocol, Istio would take them for plain HTTP by their names.
  ports:
    - {name: grpc, port: 50051, appProtocol: tls}
    - {name: http, port: 8471, appProtocol: tls}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: attestd
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: attestd}
