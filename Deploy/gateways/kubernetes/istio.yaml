# attestd behind the ingress gateway of Istio 1.26 or later, for the servers of Deploy/kubernetes in the namespace
# "default". Istio has not run this file. Its filters and its cluster are those of ../envoy.yaml, which explains them.
#
# An AuthorizationPolicy with the action CUSTOM will not do. It cannot name the app, so every question would be an
# error, and with failOpen every request would be served.
#
# 1. Set meshConfig.pathNormalization.normalization to NONE, since the app signs its path as it sent it.
# 2. Name the routes of your VirtualService "feed" and "pay". Give /app-attest/ a route with a destination, because
#    Envoy asks only about requests that have one. That destination is used only when attestd is down.
#    A route named "feed-stream" does not wait for a request's body, so it takes no signed ones.
# 3. Replace the host, CALLER-TOKEN and CA-CERTIFICATE. Whoever can read this resource can read the token.
# 4. A patch that matches nothing is skipped in silence. So see that this prints 403 and App-Attest-Result: denied once
#    pay is enforced, and App-Attest-Result: allowed before that:  curl -i -X POST https://api.example.com/pay
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata:
  name: attestd
  namespace: istio-system
spec:
  workloadSelector:
    labels: {istio: ingressgateway}
  configPatches:
    - applyTo: NETWORK_FILTER
      match: &listener
        context: GATEWAY
        listener:
          filterChain:
            filter: {name: envoy.filters.network.http_connection_manager}
      patch:
        operation: MERGE
        value:
          typed_config:
            "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
            common_http_protocol_options: {headers_with_underscores_action: DROP_HEADER}

    # It comes first, so that your sign-in can set X-User-Id afterwards.
    - applyTo: HTTP_FILTER
      match: *listener
      patch:
        operation: INSERT_FIRST
        value:
          name: strip
          typed_config:
            "@type": type.googleapis.com/envoy.extensions.filters.http.header_mutation.v3.HeaderMutation
            mutations:
              request_mutations:
                - remove: attestd-verified
                - remove: attestd-reason
                - remove: attestd-subject
                - remove: attestd-key-id
                - remove: attestd-risk
                - remove: attestd-provider
                - remove: attestd-charge
                - remove: x-envoy-auth-partial-body
                - remove: x-user-id

    - applyTo: HTTP_FILTER
      match:
        context: GATEWAY
        listener:
          filterChain:
            filter:
              name: envoy.filters.network.http_connection_manager
              subFilter: {name: envoy.filters.http.router}
      patch:
        operation: INSERT_BEFORE
        value:
          name: attestd
          # Other hosts on this gateway are not checked. The next patch turns the filter on for one.
          disabled: true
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

    # Istio merges virtual hosts that have the same routes under one of their names, so these match by domain.
    - applyTo: VIRTUAL_HOST
      match:
        context: GATEWAY
        routeConfiguration:
          vhost: {domainName: api.example.com}
      patch:
        operation: MERGE
        value:
          typed_per_filter_config:
            attestd:
              "@type": &check type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthzPerRoute
              check_settings:
                context_extensions: {app: shop, bodies: shown, max_request_bytes: "65536"}

    - applyTo: HTTP_ROUTE
      match:
        context: GATEWAY
        routeConfiguration:
          vhost: {domainName: api.example.com, route: {name: feed}}
      patch:
        operation: MERGE
        value:
          typed_per_filter_config:
            attestd: {"@type": *check, check_settings: {context_extensions: {action: feed}}}

    - applyTo: HTTP_ROUTE
      match:
        context: GATEWAY
        routeConfiguration:
          vhost: {domainName: api.example.com, route: {name: pay}}
      patch:
        operation: MERGE
        value:
          typed_per_filter_config:
            attestd: {"@type": *check, check_settings: {context_extensions: {action: pay}}}

    - applyTo: HTTP_ROUTE
      match:
        context: GATEWAY
        routeConfiguration:
          vhost: {domainName: api.example.com, route: {name: feed-stream}}
      patch:
        operation: MERGE
        value:
          typed_per_filter_config:
            attestd:
              "@type": *check
              check_settings:
                context_extensions: {action: feed, bodies: hidden}
                disable_request_body_buffering: true

    - applyTo: CLUSTER
      match: {context: GATEWAY}
      patch:
        operation: ADD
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
