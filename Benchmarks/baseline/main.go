// The service that a team would otherwise write, with grpc-go, Go's own cryptography and Redis.
//
// For an assertion it checks what attestd checks with its default settings. It reads the key in one round trip, and
// spends the challenge and the counter in a second. It has no rollout, statistics or metrics, and verifies no receipt.
package main

import (
	"crypto/sha256"
	"crypto/x509"
	"flag"
	"fmt"
	"log"
	"net"
	"os"
	"runtime/debug"

	"google.golang.org/grpc"

	api "shop/attestdv1"
)

func main() {
	address := flag.String("listen", "127.0.0.1:0", "the address to serve gRPC on")
	socket := flag.String("redis", "redis.sock", "Redis's Unix socket")
	appID := flag.String("app-id", "", "the App ID that proofs must have")
	rootsFile := flag.String("roots", "", "a PEM file with the roots that attestations must lead to")
	flag.Parse()

	// The heap is small, so the default would collect garbage many times a second.
	debug.SetGCPercent(1000)

	rootsPEM, err := os.ReadFile(*rootsFile)
	stopIfFailed(err)
	verifier := verifier{appIDHash: sha256.Sum256([]byte(*appID)), roots: x509.NewCertPool()}
	if !verifier.roots.AppendCertsFromPEM(rootsPEM) {
		log.Fatalf("%s has no certificate", *rootsFile)
	}
	store, err := openStore(*socket)
	stopIfFailed(err)
	listener, err := net.Listen("tcp", *address)
	stopIfFailed(err)

	// Standing workers keep their grown stacks, and fixed windows turn off the pings that estimate the bandwidth.
	server := grpc.NewServer(
		grpc.NumStreamWorkers(1024), grpc.InitialWindowSize(1<<20), grpc.InitialConnWindowSize(8<<20))
	api.RegisterAppAttestServiceServer(server, &service{verifier: verifier, store: store})
	fmt.Println("listening on", listener.Addr())
	stopIfFailed(server.Serve(listener))
}

func stopIfFailed(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
