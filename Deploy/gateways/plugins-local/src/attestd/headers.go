package attestd

import (
	"net/http"
	"strings"
)

var forBackend = []string{
	"Attestd-Verified", "Attestd-Reason", "Attestd-Subject", "Attestd-Key-Id", "Attestd-Risk", "Attestd-Provider",
	"Attestd-Charge",
}

var forApp = []string{
	"App-Attest-Result", "App-Attest-Action", "App-Attest-Stale-For", "Retry-After", "RateLimit", "RateLimit-Policy",
	"Cache-Control", "Content-Type",
}

func copyHeaders(from http.Header, to http.Header, names []string) {
	for _, name := range names {
		for _, value := range from.Values(name) {
			to.Add(name, value)
		}
	}
}

// dropForgeries keeps a device from speaking for attestd.
func dropForgeries(headers http.Header) {
	for name := range headers {
		// A backend may read an underscore as a hyphen.
		if strings.HasPrefix(name, "Attestd-") || strings.Contains(name, "_") {
			delete(headers, name)
		}
	}
	// Traefik removes the headers that this one names, even those that attestd has set.
	headers.Del("Connection")
	if strings.EqualFold(headers.Get("Upgrade"), "websocket") {
		headers.Set("Connection", "Upgrade")
	}
}

// allowOrigins lets these web views send any header and their cookies. Traefik's own CORS takes only a fixed list of
// headers, and replaces those that the backend exposes.
func allowOrigins(origins []string, request http.Header, response http.Header, isPreflight bool) {
	response.Add("Vary", "Origin")
	for _, origin := range origins {
		if origin != request.Get("Origin") {
			continue
		}
		response.Set("Access-Control-Allow-Origin", origin)
		response.Set("Access-Control-Allow-Credentials", "true")
		response.Set("Access-Control-Expose-Headers", strings.Join(forApp, ", "))
		if isPreflight {
			response.Set("Access-Control-Allow-Methods", request.Get("Access-Control-Request-Method"))
			response.Set("Access-Control-Allow-Headers", request.Get("Access-Control-Request-Headers"))
			response.Set("Access-Control-Max-Age", "7200")
		}
	}
}
