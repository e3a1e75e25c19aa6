// A Go site that attestd protects through Check. It needs the stubs that protoc makes from Protos/.
package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	attestdv1 "shop/attestdv1"
)

// Without attestd, nothing is served. Set WHEN_DOWN=serve only while you are in shadow mode.
// An overload is no outage: attestd then still answers, with a verdict.
var serveWhenDown = setting("WHEN_DOWN", "deny") == "serve"

var attestd attestdv1.AppAttestServiceClient

// The key under which a handler finds the decision in its request's context.
type decisionKey struct{}

func protect(action string, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		decision, err := check(action, w, r)
		isDown := status.Code(err) == codes.Unavailable || status.Code(err) == codes.DeadlineExceeded
		for name, value := range decision.GetResponseHeaders() {
			w.Header().Set(name, value)
		}
		if decision.GetServe() || (isDown && serveWhenDown) {
			next(w, r.WithContext(context.WithValue(r.Context(), decisionKey{}, decision)))
		} else if err != nil {
			log.Printf("attestd: %v", err)
			w.WriteHeader(http.StatusServiceUnavailable)
		} else {
			w.WriteHeader(int(decision.Status))
			w.Write(decision.Body)
		}
	}
}

// check asks attestd about a request, and leaves its body to be read again.
func check(action string, w http.ResponseWriter, r *http.Request) (*attestdv1.CheckResponse, error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 1<<20))
	if err != nil {
		return nil, err
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	headers := map[string]string{}
	for name := range r.Header {
		if strings.HasPrefix(name, "App-Attest-") || name == "X-Firebase-Appcheck" {
			headers[name] = strings.ToValidUTF8(r.Header.Get(name), "?")
		}
	}
	ctx, cancel := context.WithTimeout(r.Context(), 2*time.Second)
	defer cancel()
	ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+setting("ATTESTD_TOKEN", "CALLER-TOKEN"))
	return attestd.Check(ctx, &attestdv1.CheckRequest{
		App: "demo", Action: action, Method: r.Method, Path: strings.ToValidUTF8(r.RequestURI, "?"),
		Headers: headers, Content: &attestdv1.CheckRequest_Body{Body: body},
	})
}

func serve(w http.ResponseWriter, r *http.Request) {
	decision, _ := r.Context().Value(decisionKey{}).(*attestdv1.CheckResponse)
	fmt.Fprintf(w, `{"verified": %t}`, decision.GetVerdict().GetVerified())
}

// attestd answers the app's own calls, so this is reached only when it is down.
func unanswered(w http.ResponseWriter, r *http.Request) {
	w.WriteHeader(http.StatusServiceUnavailable)
}

func setting(name string, usual string) string {
	if value := os.Getenv(name); value != "" {
		return value
	}
	return usual
}

func main() {
	// For an attestd on another host, use TLS credentials, so that the token does not travel in the clear.
	connection, err := grpc.Dial(setting("ATTESTD_ADDRESS", "127.0.0.1:50051"), grpc.WithInsecure())
	if err != nil {
		log.Fatal(err)
	}
	attestd = attestdv1.NewAppAttestServiceClient(connection)
	http.Handle("/feed", protect("feed", serve))
	http.Handle("/pay", protect("pay", serve))
	http.Handle("/pay/", protect("pay", serve))
	http.Handle("/app-attest/", protect("", unanswered))
	log.Fatal(http.ListenAndServe("127.0.0.1:"+setting("PORT", "8080"), nil))
}
