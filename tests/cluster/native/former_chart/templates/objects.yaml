apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: dra.cpu}
spec:
  selectors: [{cel: {expression: device.driver == "dra.cpu"}}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: dra-driver-cpu}
spec:
  selector: {matchLabels: {app.kubernetes.io/name: dra-driver-cpu}}
  template:
    metadata: {labels: {app.kubernetes.io/name: dra-driver-cpu}}
    spec:
      {{- with .Values.affinity }}
      affinity: {{ toJson . }}
      {{- end }}
      tolerations: {{ toJson .Values.tolerations }}
      terminationGracePeriodSeconds: 0
      containers: [{name: idle, image: "localhost/busybox:test", command: [sleep, infinity]}]
