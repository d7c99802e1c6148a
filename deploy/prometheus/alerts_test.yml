# promtool test rules alerts_test.yml
# Each test has a connector that should raise the alert, beside some that should not.
rule_files: [alerts.yml]
tests:
  - name: workers
    interval: 1m
    input_series:
      - {series: 'up{job="v",instance="gone"}', values: 1 0+0x20}
      - {series: 'vecsink_build_info{job="v",instance="gone"}', values: 1}
      - {series: 'up{job="other",instance="x"}', values: 0+0x20}
      - {series: 'vecsink_worker_ready{job="v",instance="cut-off"}', values: 0+0x20}
      - {series: 'vecsink_worker_ready{job="v",instance="starting"}', values: 0 1+0x20}
    alert_rule_test:
      - alertname: VecsinkWorkerDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, job: v, instance: gone}
            exp_annotations:
              summary: "The worker gone does not answer"
              description: "Its tasks move to the other workers, if there are any."
      - alertname: VecsinkWorkerNotReady
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, job: v, instance: cut-off}
            exp_annotations:
              summary: "The worker cut-off is not in its cluster"
              description: "It cannot reach Kafka, and runs no tasks. Its log has the cause."

  - name: errors
    interval: 1m
    input_series:
      - {series: 'vecsink_tasks{job="v",connector="failed",state="failed"}', values: 1+0x20}
      - {series: 'vecsink_tasks{job="v",connector="well",state="failed"}', values: 0+0x20}
      - {series: 'vecsink_tasks{job="v",connector="retrying",state="retrying"}', values: 1+0x20}
      - {series: 'vecsink_tasks{job="v",connector="well",state="retrying"}', values: 0+0x10 1+0x10}
      - {series: 'vecsink_records_total{job="v",connector="bad",outcome="dead_letter"}', values: 0+0x10 1+0x10}
      - {series: 'vecsink_records_total{job="v",connector="well",outcome="stored"}', values: 0+60x20}
    alert_rule_test:
      - alertname: VecsinkConnectorFailed
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, job: v, connector: failed}
            exp_annotations:
              summary: "failed has failed"
              description: "It does not restart by itself. `vecsink status` shows the error."
      - alertname: VecsinkConnectorRetrying
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, job: v, connector: retrying}
            exp_annotations:
              summary: "retrying is waiting for a service"
              description: "Nothing is lost while the topic keeps its records. `vecsink status` shows the cause."
      - alertname: VecsinkBadRecords
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, job: v, connector: bad}
            exp_annotations:
              summary: "bad has left out bad records"
              description: "The store lacks their changes. `vecsink status` shows the last cause."

  - name: lag
    interval: 1m
    input_series:
      - {series: 'vecsink_lag_records{job="v",connector="stuck"}', values: 5+0x30}
      - {series: 'vecsink_records_total{job="v",connector="stuck",outcome="stored"}', values: 7+0x30}
      - {series: 'vecsink_connector_state{job="v",connector="stuck",state="running"}', values: 1+0x30}
      - {series: 'vecsink_lag_records{job="v",connector="paused"}', values: 5+100x30}
      - {series: 'vecsink_records_total{job="v",connector="paused",outcome="stored"}', values: 7+0x30}
      - {series: 'vecsink_connector_state{job="v",connector="paused",state="running"}', values: 0+0x30}
      - {series: 'vecsink_lag_records{job="v",connector="idle"}', values: 0+0x30}
      - {series: 'vecsink_records_total{job="v",connector="idle",outcome="stored"}', values: 7+0x30}
      - {series: 'vecsink_connector_state{job="v",connector="idle",state="running"}', values: 1+0x30}
      - {series: 'vecsink_lag_records{job="v",connector="slow"}', values: 1000+100x30}
      - {series: 'vecsink_records_total{job="v",connector="slow",outcome="stored"}', values: 0+60x30}
      - {series: 'vecsink_connector_state{job="v",connector="slow",state="running"}', values: 1+0x30}
      - {series: 'vecsink_lag_records{job="v",connector="gaining"}', values: 9000-60x30}
      - {series: 'vecsink_records_total{job="v",connector="gaining",outcome="stored"}', values: 0+60x30}
      - {series: 'vecsink_connector_state{job="v",connector="gaining",state="running"}', values: 1+0x30}
      - {series: 'vecsink_lag_known{job="v",connector="blind"}', values: 0+0x30}
      - {series: 'vecsink_connector_state{job="v",connector="blind",state="running"}', values: 1+0x30}
      - {series: 'vecsink_lag_known{job="v",connector="idle"}', values: 1+0x30}
      - {series: 'vecsink_unfindable_collections{job="v",connector="idle"}', values: 0+0x30}
      - {series: 'vecsink_unfindable_collections{job="v",connector="crashed"}', values: 1+0x30}
      - {series: 'vecsink_unverified{job="v",connector="idle"}', values: 0+0x30}
      - {series: 'vecsink_unverified{job="v",connector="grown"}', values: 1+0x30}
    alert_rule_test:
      - alertname: VecsinkConnectorStuck
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: critical, job: v, connector: stuck}
            exp_annotations:
              summary: "stuck is running, but nothing arrives"
              description: "Records wait in its topics, and it finishes none."
      - alertname: VecsinkFallingBehind
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, job: v, connector: slow}
            exp_annotations:
              summary: "slow is falling behind"
              description: "`vecsink status` names the slowest stage, and what would help."
      - alertname: VecsinkLagUnknown
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, job: v, connector: blind}
            exp_annotations:
              summary: "The lag of blind cannot be read"
              description: "The alerts on lag are blind meanwhile. `vecsink status` shows the cause."
      - alertname: VecsinkObjectsUnfindable
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, job: v, connector: crashed}
            exp_annotations:
              summary: "Searches miss objects that crashed has stored"
              description: "Run `vecsink verify --search-all --repair`."
      - alertname: VecsinkConnectorUnverified
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, job: v, connector: grown}
            exp_annotations:
              summary: "grown may have stale objects"
              description: "Run `vecsink verify --repair` once it has caught up. `vecsink status` says why."
