# attestd behind Envoy Gateway 1.5 or later, for the servers of Deploy/kubernetes and the listener "https" on port 443
# of a Gateway "shop", all in the namespace "default". Envoy Gateway has not run this file. Its filter and its cluster
# are those of ../envoy.yaml, which explains them.
#
# A SecurityPolicy will not do. It sends no caller's token, and sends a body as text, which alters what was signed.
#
# 1. In Envoy Gateway's own configuration, set extensionApis.enableEnvoyPatchPolicy to true, and have XDSNameSchemeV2
#    in runtimeFlags.enabled. Without that flag the listener is default/shop/https, and not tcp-443.
# 2. Name your HTTPRoutes "feed" and "pay". Give /app-attest/ a route with a backend, because Envoy asks only about
#    requests that have one. That backend is used only when attestd is down. Set each route's timeouts.request to 0s
#    if its answers stream. One named "feed-stream" does not wait for a request's body, so it takes no signed ones.
# 3. Replace CALLER-TOKEN and CA-CERTIFICATE. Whoever can read this resource can read the token.
# 4. Delete the patches for routes that you do not have, and see that the policy's status says Programmed.
# 5. If a patch fails, nothing is checked. So see that this prints 403 and App-Attest-Result: denied once pay is
#    enforced, and App-Attest-Result: allowed before that:  curl -i -X POST https://api.example.com/pay
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: ClientTrafficPolicy
metadata:
  name: attestd
spec:
  targetRefs: [{group: gateway.networking.k8s.io, kind: Gateway, name: shop}]
  # The app signs its path as it sent it. The first patch below turns off the rest of the rewriting.
  path: {escapedSlashesAction: KeepUnchanged, disableMergeSlashes: true}
  headers:
    withUnderscoresAction: DropHeader
    earlyRequestHeaders:
      remove:
        [attestd-verified, attestd-reason, attestd-subject, attestd-key-id, attestd-risk, attestd-provider,
         attestd-charge, x-envoy-auth-partial-body, x-user-id]
---
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: EnvoyPatchPolicy
metadata:
  name: attestd
spec:
  targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: shop}
  type: JSONPatch
  jsonPatches:
    - type: &listener type.googleapis.com/envoy.config.listener.v3.Listener
      name: tcp-443
      operation: {op: replace, jsonPath: ..normalize_path, value: false}

    # Adding at the router's place puts the filter just before it.
    - type: *listener
      name: tcp-443
      operation:
        op: add
        jsonPath: "..http_filters[?(@.name == 'envoy.filters.http.router')]"
        value:
          name: attestd
          typed_config:
            "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthz
            # When attestd is down, false answers 503, and true serves the request unchecked.
            # Serve only while you are in shadow mode.
            failure_mode_allow: false
            status_on_error: {code: ServiceUnavailable}
            with_request_body: {max_request_bytes: 65536, allow_partial_message: true, pack_as_bytes: true}
            encode_raw_headers: true
            grpc_service:
              envoy_grpc: {cluster_name: attestd}
              timeout: 10s
              initial_metadata:
                - {key: authorization, value: Bearer CALLER-TOKEN}

    - type: &routes type.googleapis.com/envoy.config.route.v3.RouteConfiguration
      name: default/shop/https
      operation:
        op: add
        jsonPath: "$.virtual_hosts[*]"
        path: typed_per_filter_config/attestd
        value:
          "@type": &check type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthzPerRoute
          check_settings:
            context_extensions: {app: shop, bodies: shown, max_request_bytes: "65536"}

    - type: *routes
      name: default/shop/https
      operation:
        op: add
        jsonPath: "..routes[?(@.name =~ '^httproute/default/feed/')]"
        path: typed_per_filter_config/attestd
        value: {"@type": *check, check_settings: {context_extensions: {action: feed}}}

    - type: *routes
      name: default/shop/https
      operation:
        op: add
        jsonPath: "..routes[?(@.name =~ '^httproute/default/pay/')]"
        path: typed_per_filter_config/attestd
        value: {"@type": *check, check_settings: {context_extensions: {action: pay}}}

    - type: *routes
      name: default/shop/https
      operation:
        op: add
        jsonPath: "..routes[?(@.name =~ '^httproute/default/feed-stream/')]"
        path: typed_per_filter_config/attestd
        value:
          "@type": *check
          check_settings:
            context_extensions: {action: feed, bodies: hidden}
            disable_request_body_buffering: true

    - type: type.googleapis.com/envoy.config.cluster.v3.Cluster
      name: attestd
      operation:
        op: add
        path: ""
        value:
          name: attestd
          type: STRICT_DNS
          circuit_breakers:
            thresholds: [{max_requests: 1000000000, max_pending_requests: 1000000000, max_connections: 1000000000}]
          typed_extension_protocol_options:
            envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
              "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
              explicit_http_config:
                http2_protocol_options:
                  max_concurrent_streams: 512
                  max_outbound_frames: 1000000000
                  max_outbound_control_frames: 1000000000
          transport_socket:
            name: envoy.transport_sockets.tls
            typed_config:
              "@type": type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.UpstreamTlsContext
              common_tls_context:
                alpn_protocols: [h2]
                validation_context:
                  trusted_ca: {inline_string: CA-CERTIFICATE}
                  match_typed_subject_alt_names: [{san_type: DNS, matcher: {exact: attestd}}]
          load_assignment:
            cluster_name: attestd
            endpoints:
              - lb_endpoints:
                  - endpoint:
                      address:
                        socket_address: {address: attestd.default.svc.cluster.local, port_value: 50051}
