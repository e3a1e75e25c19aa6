// Package attestd is a Traefik middleware that asks attestd about each request. Traefik interprets this file as it
// starts, so there is nothing to build.
//
// forwardAuth will not do. It cannot put attestd's headers on a served response, or tell an outage from a denial.
package attestd

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"time"
)

// Config is what traefik/attestd.yaml sets.
type Config struct {
	Address        string
	App            string
	Caller         string
	Action         string
	AppCalls       bool
	Origins        []string
	MaxSignedBytes int64
	WhenDown       string
}

// CreateConfig gives Traefik the defaults.
func CreateConfig() *Config {
	return &Config{MaxSignedBytes: 1 << 20, WhenDown: "refuse"}
}

type middleware struct {
	config    *Config
	next      http.Handler
	transport *http.Transport
}

// New is called by Traefik for each router that has this middleware.
func New(_ context.Context, next http.Handler, config *Config, _ string) (http.Handler, error) {
	if config.WhenDown != "refuse" && config.WhenDown != "serve" {
		return nil, fmt.Errorf("whenDown must be refuse or serve, and is %q", config.WhenDown)
	}
	transport := &http.Transport{
		// Traefik's own delays in a flood count against these, and running out of them counts as an outage.
		DialContext:           dial,
		TLSHandshakeTimeout:   5 * time.Second,
		ResponseHeaderTimeout: 5 * time.Second,
		MaxIdleConnsPerHost:   512,
		IdleConnTimeout:       30 * time.Second,
		DisableCompression:    true,
	}
	return &middleware{config: config, next: next, transport: transport}, nil
}

func dial(_ context.Context, network string, address string) (net.Conn, error) {
	return net.DialTimeout(network, address, 5*time.Second)
}

// A device can break a connection, or use up Traefik's files and ports. None of that counts as an outage.
var outage = regexp.MustCompile(`connection refused|no such host|no route to host|timeout`)

func (m *middleware) ServeHTTP(response http.ResponseWriter, request *http.Request) {
	isPreflight := request.Method == http.MethodOptions && request.Header.Get("Access-Control-Request-Method") != ""
	allowOrigins(m.config.Origins, request.Header, response.Header(), isPreflight)
	if isPreflight {
		response.WriteHeader(http.StatusNoContent)
		return
	}

	dropForgeries(request.Header)
	question, refusal := m.question(request)
	if question == nil {
		response.WriteHeader(refusal)
		return
	}
	answer, err := m.transport.RoundTrip(question)
	if err != nil {
		m.withoutAnswer(response, request, outage.MatchString(err.Error()))
		return
	}
	defer answer.Body.Close()
	switch {
	case answer.StatusCode == http.StatusServiceUnavailable && !m.config.AppCalls:
		m.withoutAnswer(response, request, true)
	case answer.StatusCode == http.StatusNoContent:
		copyHeaders(answer.Header, request.Header, forBackend)
		copyHeaders(answer.Header, response.Header(), forApp)
		m.next.ServeHTTP(response, request)
	default:
		copyHeaders(answer.Header, response.Header(), forApp)
		response.WriteHeader(answer.StatusCode)
		io.Copy(response, answer.Body)
	}
}

// question returns the request for attestd, or nil and the status with which to refuse the app's.
func (m *middleware) question(request *http.Request) (*http.Request, int) {
	// attestd takes any method. Go sends a GET again if a kept connection has just been closed.
	method := http.MethodGet
	path := "/check-headers/" + m.config.Action
	isSigned := request.Header.Get("App-Attest-Assertion") != ""
	if m.config.AppCalls {
		method = request.Method
		path = "/app-calls" + request.URL.RequestURI()
	} else if isSigned {
		path = "/check/" + m.config.Action
	}

	var body []byte
	var err error
	if isSigned || m.config.AppCalls {
		body, err = io.ReadAll(io.LimitReader(request.Body, m.config.MaxSignedBytes+1))
		if err != nil {
			return nil, http.StatusBadRequest
		}
		if int64(len(body)) > m.config.MaxSignedBytes {
			return nil, http.StatusRequestEntityTooLarge
		}
		// The backend gets the very bytes that attestd was shown.
		request.Body = io.NopCloser(bytes.NewReader(body))
	}

	address := m.config.Address + "/v1/" + m.config.App + path
	question, err := http.NewRequestWithContext(request.Context(), method, address, bytes.NewReader(body))
	if err != nil {
		return nil, http.StatusBadRequest
	}
	question.Header = request.Header.Clone()
	for _, name := range []string{"Connection", "Upgrade", "Expect"} {
		question.Header.Del(name)
	}
	question.Header.Set("Attestd-Caller", m.config.Caller)
	question.Header.Set("X-Forwarded-Method", request.Method)
	question.Header.Set("X-Forwarded-Uri", request.URL.RequestURI())
	return question, 0
}

func (m *middleware) withoutAnswer(response http.ResponseWriter, request *http.Request, isOutage bool) {
	if isOutage && m.config.WhenDown == "serve" && !m.config.AppCalls {
		m.next.ServeHTTP(response, request)
		return
	}
	response.WriteHeader(http.StatusServiceUnavailable)
}
