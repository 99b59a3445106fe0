version: 1
mode: enforce
rules:
  - labels: [pii]
    action: redact
    except: [lead]
