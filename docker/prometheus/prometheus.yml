global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [rules.yml]

scrape_configs:
  # ScadDown watches the jobs whose name starts with "scad".
  - job_name: scad
    static_configs:
      - targets: ["gateway:8001"]
