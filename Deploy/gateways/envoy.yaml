# Envoy on port 8080, in front of a backend on port 8000 that knows nothing of attestd.
# It suits `attestd serve --dev` as it is: envoy -c envoy.yaml
static_resources:
  listeners:
    - address:
        socket_address: {address: 127.0.0.1, port_value: 8080}
      filter_chains:
        - filters:
            - name: http
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
                stat_prefix: shop
                # The app signs its path as it sent it, so Envoy must not rewrite that.
                normalize_path: false
                use_remote_address: true
                # A stream may be silent for this long.
                stream_idle_timeout: 3600s
                # A backend may read Attestd_Subject as Attestd-Subject.
                common_http_protocol_options: {headers_with_underscores_action: DROP_HEADER}
                route_config:
                  virtual_hosts:
                    - name: shop
                      domains: ["*"]
                      # Every route is checked. One that names no action is under the app's own policy.
                      typed_per_filter_config:
                        attestd:
                          "@type": &check type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthzPerRoute
                          check_settings:
                            # The last two tell attestd what with_request_body says below. Change them together.
                            context_extensions: {app: demo, bodies: shown, max_request_bytes: "65536"}
                        cors:
                          "@type": type.googleapis.com/envoy.extensions.filters.http.cors.v3.CorsPolicy
                          # The web views that may call, and read the answers.
                          allow_origin_string_match: [{exact: "capacitor://localhost"}]
                          allow_methods: "*"
                          allow_headers: "*"
                          allow_credentials: true
                          max_age: "7200"
                          forward_not_matching_preflights: false
                      # The CORS policy's expose_headers would replace the backend's list. This adds to it.
                      response_headers_to_add:
                        - header:
                            key: access-control-expose-headers
                            value: App-Attest-Result, App-Attest-Action, App-Attest-Stale-For, Retry-After, RateLimit, RateLimit-Policy
                      request_headers_to_remove: [forwarded, x-real-ip, x-forwarded-host]
                      request_headers_to_add:
                        - header: {key: x-forwarded-for, value: "%DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT%"}
                          append_action: OVERWRITE_IF_EXISTS_OR_ADD
                      # A path that no route names gets 404, so another spelling of one cannot skip the check.
                      # Only an assertion covers the body. So each action's first route lets other requests stream.
                      routes:
                        - match:
                            safe_regex: {regex: /feed|/live}
                            headers: &unsigned [{name: app-attest-assertion, present_match: false}]
                          route: &backend {cluster: backend, timeout: 0s, upgrade_configs: [{upgrade_type: websocket}]}
                          typed_per_filter_config:
                            attestd:
                              "@type": *check
                              check_settings:
                                context_extensions: {action: feed, bodies: hidden}
                                disable_request_body_buffering: true
                        - match: {safe_regex: {regex: /feed|/live}}
                          route: *backend
                          typed_per_filter_config:
                            attestd: {"@type": *check, check_settings: {context_extensions: {action: feed}}}

                        - match: {path_separated_prefix: /pay, headers: *unsigned}
                          route: *backend
                          typed_per_filter_config:
                            attestd:
                              "@type": *check
                              check_settings:
                                context_extensions: {action: pay, bodies: hidden}
                                disable_request_body_buffering: true
                        - match: {path_separated_prefix: /pay}
                          route: *backend
                          typed_per_filter_config:
                            attestd: {"@type": *check, check_settings: {context_extensions: {action: pay}}}

                        # attestd answers the app's own calls, so this route is followed only when it is down.
                        # A direct_response would do, but the CORS filter skips those.
                        - match: {prefix: /app-attest/}
                          route: {cluster: nobody}
                http_filters:
                  - name: cors
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.cors.v3.Cors
                  # A device may send these too, and when attestd is down nothing else would overwrite them.
                  - name: strip
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.header_mutation.v3.HeaderMutation
                      mutations:
                        request_mutations:
                          - remove_on_match: {key_matcher: {prefix: attestd-}}
                          # Envoy says with this one whether attestd is shown the whole body.
                          - remove: x-envoy-auth-partial-body
                          # The app's subject_header. Let your sign-in filter set it, after this one.
                          - remove: x-user-id
                  - name: attestd
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthz
                      # When attestd is down, false answers 503, and true serves the request unchecked.
                      # Serve only while you are in shadow mode.
                      failure_mode_allow: false
                      status_on_error: {code: ServiceUnavailable}
                      # An assertion covers the body. One over a longer body than this is BODY_UNSEEN.
                      with_request_body: {max_request_bytes: 65536, allow_partial_message: true, pack_as_bytes: true}
                      # Otherwise Envoy joins the copies of a header, and alters bytes that are not UTF-8.
                      encode_raw_headers: true
                      grpc_service:
                        envoy_grpc: {cluster_name: attestd}
                        # The time that Envoy itself is busy counts too, so a flood can make a short timeout pass.
                        timeout: 10s
                        initial_metadata:
                          - {key: authorization, value: Bearer CALLER-TOKEN}
                  - name: router
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router
  clusters:
    - name: backend
      load_assignment:
        cluster_name: backend
        endpoints:
          - lb_endpoints:
              - endpoint:
                  address:
                    socket_address: {address: 127.0.0.1, port_value: 8000}
    - name: nobody
    - name: attestd
      # Envoy counts an overflow of these limits as an outage of attestd, so a burst would be served unchecked.
      # attestd has limits of its own, and gives a verdict past them.
      circuit_breakers:
        thresholds: [{max_requests: 1000000000, max_pending_requests: 1000000000, max_connections: 1000000000}]
      typed_extension_protocol_options:
        envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
          "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
          explicit_http_config:
            http2_protocol_options:
              max_concurrent_streams: 512
              # Each request that a device abandons is a frame to attestd. Past these limits Envoy would close the
              # connection, and serve the other requests on it unchecked.
              max_outbound_frames: 1000000000
              max_outbound_control_frames: 1000000000
      load_assignment:
        cluster_name: attestd
        endpoints:
          - lb_endpoints:
              - endpoint:
                  address:
                    socket_address: {address: 127.0.0.1, port_value: 50051}
