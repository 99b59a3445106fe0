apiVersion: v2
name: statefuse
description: A statefuse hub, as several servers on one PostgreSQL log
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.21.0-0"
