version: "2"

run:
  build-tags: [hosts]

linters:
  enable: [bodyclose, depguard, errorlint, misspell, nilerr, revive, rowserrcheck, unconvert, unparam]
  exclusions:
    presets: [std-error-handling]
  settings:
    # The arrows of docs/architecture.md. Tests may import what they need.
    depguard:
      rules:
        catalogs:
          files: ["${base-path}/catalogs/**", "!${base-path}/catalogs/lint/**", "!$test"]
          list-mode: lax
          allow: [github.com/toolsift/toolsift/catalogs/internal]
          deny: [{ pkg: github.com/toolsift/toolsift, desc: catalogs imports nothing of ours }]
        lint:
          files: ["${base-path}/catalogs/lint/**", "!$test"]
          list-mode: lax
          allow: [github.com/toolsift/toolsift/catalogs, github.com/toolsift/toolsift/wasm/engine]
          deny: [{ pkg: github.com/toolsift/toolsift, desc: lint imports only catalogs and the engine }]
        wasm:
          files: ["${base-path}/wasm/**", "!$test"]
          list-mode: lax
          allow: [github.com/toolsift/toolsift/catalogs, github.com/toolsift/toolsift/wasm]
          deny: [{ pkg: github.com/toolsift/toolsift, desc: wasm knows nothing of the relay }]
        engine:
          files: ["${base-path}/wasm/engine/**", "!$test"]
          deny:
            - { pkg: os, desc: the engine does no I/O }
            - { pkg: net, desc: the engine does no I/O }
            - { pkg: time, desc: the engine has no clock }
            - { pkg: github.com/toolsift/toolsift/wasm/host, desc: the host imports the engine }
        config:
          files: ["${base-path}/router/config/**", "!$test"]
          list-mode: lax
          allow: [github.com/toolsift/toolsift/catalogs, github.com/toolsift/toolsift/router/config]
          deny: [{ pkg: github.com/toolsift/toolsift, desc: config imports only catalogs }]
        router:
          files: ["${base-path}/router/**", "!$test"]
          deny: [{ pkg: github.com/toolsift/toolsift/web, desc: the pages are handed to the router }]
        dashboard:
          files: ["${base-path}/web/dashboard/**", "!$test"]
          list-mode: lax
          allow: [github.com/toolsift/toolsift/router/admin, github.com/toolsift/toolsift/web/dashboard]
          deny: [{ pkg: github.com/toolsift/toolsift, desc: the dashboard sees the relay through router/admin }]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
