# Traefik reads this file as a Go template.

# Each action, and the rule for its routes. A path that no rule names gets 404.
{{ $routes := dict
  "feed" "Path(`/feed`) || Path(`/live`)"
  "pay" "Path(`/pay`) || PathPrefix(`/pay/`)"
}}
# The web views that may call, and read the answers.
{{ $origins := list "capacitor://localhost" }}

# The plugin in plugins-local/ takes these.
{{ define "settings" }}
          address: http://127.0.0.1:8471
          app: demo
          caller: CALLER-TOKEN
          origins: {{ toJson . }}
          # Traefik holds a signed body in memory. A longer one gets 413.
          maxSignedBytes: 1048576
          # When attestd is down, "refuse" answers 503, and "serve" serves the request unchecked.
          # Serve only while you are in shadow mode.
          whenDown: refuse
{{ end }}

http:
  services:
    backend:
      loadBalancer:
        servers: [{url: "http://127.0.0.1:8000"}]

  routers:
    # attestd answers the app's own calls, and no backend does.
    attestd-app-calls:
      rule: PathPrefix(`/app-attest/`)
      middlewares: [attestd-user, attestd-app-calls]
      service: noop@internal
{{ range $action, $rule := $routes }}
    {{ $action }}:
      rule: {{ quote $rule }}
      middlewares: [attestd-user, attestd-{{ $action }}]
      service: backend
{{ range $number, $origin := $origins }}
    {{ $action }}-web-view-{{ $number }}:
      rule: {{ print "(" $rule ") && Header(`Origin`, `" $origin "`)" | quote }}
      middlewares: [attestd-user, attestd-{{ $action }}, attestd-one-origin]
      service: backend
{{ end }}
{{ end }}

  middlewares:
    attestd-user:
      headers:
        customRequestHeaders:
          # The app's subject_header. Let your sign-in middleware set it, after this one.
          X-User-Id: ""
          Forwarded: ""
    # A backend may allow the origin too, and a browser refuses two. So these are set again once it has answered.
    attestd-one-origin:
      headers:
        accessControlAllowOriginList: {{ toJson $origins }}
        accessControlAllowCredentials: true
    attestd-app-calls:
      plugin:
        attestd:
          appCalls: true
          {{ template "settings" $origins }}
{{ range $action, $_ := $routes }}
    attestd-{{ $action }}:
      plugin:
        attestd:
          action: {{ $action }}
          {{ template "settings" $origins }}
{{ end }}
