# Traefik 3 on port 8080, in front of a backend on port 8000 that knows nothing of attestd.
# It suits `attestd serve --dev` as it is. From this folder: traefik --configFile traefik.yaml
#
# Copy the folders traefik/ and plugins-local/ with it. The routes and the settings are in traefik/attestd.yaml.
global:
  checkNewVersion: false
  sendAnonymousUsage: false
experimental:
  abortOnPluginFailure: true
  localPlugins:
    attestd: {moduleName: attestd}
entryPoints:
  web:
    address: 127.0.0.1:8080
    # Traefik cuts a request after this time, even one that streams.
    transport:
      respondingTimeouts: {readTimeout: 1h}
    http:
      # This is well within what attestd takes.
      maxHeaderBytes: 16384
      # The app signs its path as it sent it, so Traefik must not rewrite that.
      sanitizePath: false
      # Otherwise a semicolon in a query would become an ampersand, and split a value in two.
      encodeQuerySemicolons: true
providers:
  file:
    directory: traefik
