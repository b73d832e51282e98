# Alert rules for the metrics of `podres check -o prometheus`. See monitoring.md.
groups:
  - name: podres
    rules:
      - alert: PodresNodeUnhealthy
        expr: max without (verdict) (podres_verdict{verdict=~"warning|fault"}) == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Something is wrong with the devices of {{ or $labels.node $labels.instance }}. Run `podres check` there.
      - alert: PodresCheckFailing
        expr: podres_success == 0 or time() - podres_last_run_timestamp_seconds > 600
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: podres fails or no longer runs on {{ $labels.instance }}. See `journalctl -u podres-metrics` there.
