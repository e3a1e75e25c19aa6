package main

import (
	"bytes"
	"context"
	"time"

	"github.com/gomodule/redigo/redis"
	"google.golang.org/protobuf/types/known/timestamppb"

	api "shop/attestdv1"
)

type service struct {
	api.UnimplementedAppAttestServiceServer
	verifier verifier
	store    *store
}

func (s *service) Challenge(_ context.Context, request *api.ChallengeRequest) (*api.ChallengeResponse, error) {
	challenge, err := s.store.issueChallenge(request.Purpose, request.Subject)
	if err != nil {
		return &api.ChallengeResponse{Reason: api.Reason_REASON_STORE_UNAVAILABLE}, nil
	}
	expiry := timestamppb.New(time.Now().Add(challengeLifetime))
	return &api.ChallengeResponse{Reason: api.Reason_REASON_OK, Challenge: challenge, ExpiresAt: expiry}, nil
}

func (s *service) Attest(_ context.Context, request *api.AttestRequest) (*api.AttestResponse, error) {
	return &api.AttestResponse{Verdict: verdict(s.attest(request))}, nil
}

func (s *service) Assert(_ context.Context, request *api.AssertRequest) (*api.AssertResponse, error) {
	counter, reason := s.assert(request)
	return &api.AssertResponse{Verdict: verdict(reason), Counter: counter}, nil
}

func (s *service) attest(request *api.AttestRequest) api.Reason {
	point, reason := s.verifier.verifyAttestation(request.Attestation, []byte(request.Challenge), request.KeyId)
	if reason != api.Reason_REASON_OK {
		return reason
	}
	spending := s.store.spendChallenge(request.Challenge, api.Purpose_PURPOSE_ATTEST, request.Subject)
	if reason := outcome(spending, api.Reason_REASON_CHALLENGE_UNKNOWN); reason != api.Reason_REASON_OK {
		return reason
	}
	switch isNew, err := s.store.enrol(request.KeyId, point, request.Subject); {
	case err != nil:
		return api.Reason_REASON_STORE_UNAVAILABLE
	case !isNew:
		return api.Reason_REASON_KEY_ALREADY_REGISTERED
	}
	return api.Reason_REASON_OK
}

func (s *service) assert(request *api.AssertRequest) (uint32, api.Reason) {
	key, err := s.store.findKey(request.KeyId)
	switch {
	case err != nil:
		return 0, api.Reason_REASON_STORE_UNAVAILABLE
	case key == nil:
		return 0, api.Reason_REASON_KEY_UNKNOWN
	case key.isRevoked:
		return 0, api.Reason_REASON_KEY_REVOKED
	case key.subject != request.Subject:
		return 0, api.Reason_REASON_SUBJECT_MISMATCH
	case !bytes.Contains(request.GetClientData(), []byte(request.Challenge)):
		return 0, api.Reason_REASON_CHALLENGE_NOT_SIGNED
	}
	counter, reason := s.verifier.verifyAssertion(request.Assertion, request.GetClientData(), key.point)
	if reason != api.Reason_REASON_OK {
		return 0, reason
	}
	spending := s.store.spendChallenge(request.Challenge, api.Purpose_PURPOSE_ASSERT, request.Subject)
	advancing := s.store.advanceCounter(request.KeyId, counter)
	if reason := outcome(spending, api.Reason_REASON_CHALLENGE_UNKNOWN); reason != api.Reason_REASON_OK {
		return 0, reason
	}
	return counter, outcome(advancing, api.Reason_REASON_COUNTER_REPLAYED)
}

// It waits for a command that replies 1 if it has done its work.
func outcome(c *command, otherwise api.Reason) api.Reason {
	switch wasDone, err := redis.Bool(c.wait()); {
	case err != nil:
		return api.Reason_REASON_STORE_UNAVAILABLE
	case !wasDone:
		return otherwise
	}
	return api.Reason_REASON_OK
}

func verdict(reason api.Reason) *api.Verdict {
	isVerified := reason == api.Reason_REASON_OK
	return &api.Verdict{Verified: isVerified, Allow: isVerified, Reason: reason}
}
