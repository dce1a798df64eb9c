apiVersion: 1
providers:
  - name: Tidemark
    type: file
    options:
      path: /etc/grafana/dashboards
