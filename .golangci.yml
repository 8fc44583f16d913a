version: "2"
run:
  allow-parallel-runners: true
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - forbidigo
    - gocritic
    - intrange
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    forbidigo: # only for the core: see the exclusion below
      analyze-types: true
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)$
          msg: the core reads no clock; use Input.Now
        - pattern: ^(fmt\.(Print|Scan).*|routing\.(Load|Config\.Choose)|runner\.(NewProcess|Keeper|CanConfine)|eventlog\.NewDir|filepath\.(Abs|EvalSymlinks|Glob|Walk|WalkDir))$
          msg: the core does no I/O; return an effect
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    rules:
      - linters: [forbidigo]
        path-except: controller/internal/core/
      - linters: [forbidigo]
        path: _test\.go
    presets:
      - std-error-handling
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
