# Traefik reads this file as a Go template.

# Each action, and the rule for its routes. A path that no rule names gets 404.
{{ $routes := dict
  "feed" "Path(`/feed`) || Path(`/live`)"
  "pay" "Path(`/pay`) || PathPrefix(`/pay/`)"
}}
{{ $backend := "http://127.0.0.1:8000" }}
{{ $attestd := "http://127.0.0.1:8471" }}
{{ $app := "demo" }}
{{ $caller := "CALLER-TOKEN" }}
# The web views that may call, and read the answers.
{{ $origins := list "capacitor://localhost" }}
# Traefik holds a signed body in memory. A longer one gets 413.
{{ $maxSignedBytes := 1048576 }}

# When attestd is down, Traefik answers 500, in shadow mode too. It has no setting that serves instead.
# The rest needs no change.

# forwardAuth can put attestd's headers on the request, but not on the response. So each answer that attestd can give
# has a child router, which finds the answer on the request and repeats it to the app.
{{ $advice := list "NEW_CHALLENGE" "NEW_KEY" "USE_KEY" "RETRY_LATER" "NEW_TOKEN" "SIGN_REQUEST" }}
{{ $checked := list }}
{{ range $action, $_ := $routes }}{{ $checked = concat $checked (list $action (print $action "-signed")) }}{{ end }}

http:
  routers:
    # The app's own four calls. attestd answers them, and no backend does.
    attestd-app-calls:
      rule: PathPrefix(`/app-attest/`)
      middlewares: [attestd-cors, attestd-introduce, attestd-app-calls]
      service: attestd
{{ range $action, $rule := $routes }}
    {{ $action }}:
      rule: {{ quote $rule }}
      middlewares: [attestd-cors, attestd-introduce, attestd-{{ $action }}]
    {{ $action }}-signed:
      rule: {{ print "(" $rule ") && HeaderRegexp(`App-Attest-Assertion`, `.`)" | quote }}
      middlewares: [attestd-cors, attestd-limit, attestd-introduce, attestd-{{ $action }}-signed]
{{ end }}
{{ range list "verified" "allowed" }}
    attestd-{{ . }}:
      parentRefs: {{ toJson $checked }}
      rule: Header(`App-Attest-Result`, `{{ . }}`)
      priority: 1
      middlewares: [attestd-tell-{{ . }}]
      service: backend
{{ end }}
{{ range $advice }}
    attestd-{{ . }}:
      parentRefs: {{ toJson $checked }}
      rule: Header(`App-Attest-Action`, `{{ . }}`)
      priority: 2
      middlewares: [attestd-tell-{{ . }}]
      service: backend
{{ end }}

  middlewares:
    attestd-cors:
      headers:
        accessControlAllowOriginList: {{ toJson $origins }}
        accessControlAllowMethods: [GET, HEAD, POST, PUT, PATCH, DELETE]
        accessControlAllowHeaders:
          [Authorization, Content-Type, App-Attest-Installation, App-Attest-Assertion, App-Attest-Key-Id,
           App-Attest-Challenge, App-Attest-Token, App-Attest-Unsupported, App-Attest-Client, X-Firebase-AppCheck]
        accessControlExposeHeaders: [App-Attest-Result, App-Attest-Action, App-Attest-Stale-For, Retry-After]
        accessControlMaxAge: 7200
        addVaryHeader: true
    attestd-introduce:
      headers:
        customRequestHeaders:
          Attestd-Caller: {{ quote $caller }}
          # The app's subject_header. Let your sign-in middleware set it, after this one.
          X-User-Id: ""
    attestd-app-calls:
      addPrefix: {prefix: /v1/{{ $app }}/app-calls}
    attestd-limit:
      buffering: {maxRequestBodyBytes: {{ $maxSignedBytes }}}
{{ range $action, $_ := $routes }}{{ range $isSigned := list false true }}
    attestd-{{ $action }}{{ if $isSigned }}-signed{{ end }}:
      forwardAuth:
        address: {{ $attestd }}/v1/{{ $app }}/{{ if $isSigned }}check{{ else }}check-headers{{ end }}/{{ $action }}
        forwardBody: {{ $isSigned }}
        maxBodySize: {{ $maxSignedBytes }}
        maxResponseBodySize: 65536
        trustForwardHeader: false
        # Every header that matches is removed, the caller's token too, and only attestd's own are put back.
        # A backend may read an underscore as a hyphen.
        authResponseHeadersRegex: (?i)^attestd-|_|^app-attest-(result|action)$
{{ end }}{{ end }}
{{ range list "verified" "allowed" }}
    attestd-tell-{{ . }}:
      headers:
        customResponseHeaders: {App-Attest-Result: {{ . }}}
{{ end }}
{{ range $advice }}
    attestd-tell-{{ . }}:
      headers:
        customResponseHeaders: {App-Attest-Result: allowed, App-Attest-Action: {{ . }}, Cache-Control: no-store}
{{ end }}

  services:
    backend:
      loadBalancer:
        servers: [{url: {{ quote $backend }}}]
    attestd:
      loadBalancer:
        servers: [{url: {{ quote $attestd }}}]
