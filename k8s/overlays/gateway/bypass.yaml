# For `kubectl patch` in an emergency; not part of the overlay. It removes the guard and names the
# API's port http, which the Service and the network policy follow pod by pod.
spec:
  template:
    spec:
      containers:
        - name: scad
          $patch: delete
        - name: api
          ports:
            - {name: http, containerPort: 8080}
