version: 2
project_name: cueline

before:
  hooks:
    - sh -c 'mkdir -p completions && for shell in bash zsh fish powershell; do go run ./cmd/cueline completion $shell > completions/cueline.$shell; done'

builds:
  - main: ./cmd/cueline
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [README.md, LICENSE, docs/*, completions/*]

changelog:
  disable: true

release:
  github: {owner: cueline-go, name: cueline}
