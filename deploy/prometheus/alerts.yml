# Alert rules for vecsink. docs/guides/monitoring.md says how to load them.
# A connector is known by its job and name, so give each cluster a job of its own.
groups:
  - name: vecsink
    rules:
      - alert: VecsinkWorkerDown
        expr: up == 0 and on (job, instance) max_over_time(vecsink_build_info[1h])
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The worker {{ $labels.instance }} does not answer"
          description: Its tasks move to the other workers, if there are any.

      - alert: VecsinkWorkerNotReady
        expr: vecsink_worker_ready == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The worker {{ $labels.instance }} is not in its cluster"
          description: It cannot reach Kafka, and runs no tasks. Its log has the cause.

      - alert: VecsinkConnectorFailed
        expr: >-
          sum by (job, connector) (vecsink_tasks{state="failed"}) > 0
          or sum by (job, connector) (vecsink_connector_state{state="failed"}) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.connector }} has failed"
          description: It does not restart by itself. `vecsink status` shows the error.

      - alert: VecsinkConnectorRetrying
        expr: sum by (job, connector) (vecsink_tasks{state="retrying"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.connector }} is waiting for a service"
          description: Nothing is lost while the topic keeps its records. `vecsink status` shows the cause.

      - alert: VecsinkConnectorStuck
        expr: >-
          sum by (job, connector) (vecsink_lag_records) > 0
          and sum by (job, connector) (vecsink_connector_state{state="running"}) > 0
          unless sum by (job, connector) (rate(vecsink_records_total[5m])) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.connector }} is running, but nothing arrives"
          description: Records wait in its topics, and it finishes none.

      - alert: VecsinkFallingBehind
        # More than five minutes of work waits, and the pile grows.
        expr: >-
          sum by (job, connector) (vecsink_lag_records) > 300 * (sum by (job, connector) (rate(vecsink_records_total[5m])) > 0)
          and sum by (job, connector) (deriv(vecsink_lag_records[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.connector }} is falling behind"
          description: "`vecsink status` names the slowest stage, and what would help."

      - alert: VecsinkLagUnknown
        expr: >-
          max by (job, connector) (vecsink_lag_known) == 0
          and sum by (job, connector) (vecsink_connector_state{state="running"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The lag of {{ $labels.connector }} cannot be read"
          description: The alerts on lag are blind meanwhile. `vecsink status` shows the cause.

      - alert: VecsinkConnectorUnverified
        expr: max by (job, connector) (vecsink_unverified) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.connector }} may have stale objects"
          description: Run `vecsink verify --repair` once it has caught up. `vecsink status` says why.

      - alert: VecsinkObjectsUnfindable
        expr: max by (job, connector) (vecsink_unfindable_collections) > 0
        labels: {severity: warning}
        annotations:
          summary: "Searches miss objects that {{ $labels.connector }} has stored"
          description: Run `vecsink verify --search-all --repair`.

      - alert: VecsinkBadRecords
        expr: sum by (job, connector) (increase(vecsink_records_total{outcome=~"dead_letter|bad_skipped"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.connector }} has left out bad records"
          description: The store lacks their changes. `vecsink status` shows the last cause.
