package main

import (
	"crypto/rand"
	"encoding/base64"
	"time"

	"github.com/gomodule/redigo/redis"

	api "shop/attestdv1"
)

// A key's record is one string: a byte that says whether it is revoked, the counter, the point and the subject.
const (
	pointOffset   = 5
	subjectOffset = pointOffset + 65

	challengeLifetime = time.Hour

	advanceScript = `
local record = redis.call('GET', KEYS[1])
if not record then return 0 end
local revoked, highest = struct.unpack('>BI4', record)
local counter = tonumber(ARGV[1])
if revoked == 1 or counter <= highest then return 0 end
redis.call('SETRANGE', KEYS[1], '1', struct.pack('>I4', counter))
return 1`
)

type key struct {
	isRevoked bool
	point     []byte
	subject   string
}

type store struct {
	redis         *pipeline
	advanceDigest string
}

func openStore(socket string) (*store, error) {
	connection, err := redis.Dial("unix", socket)
	if err != nil {
		return nil, err
	}
	digest, err := redis.String(connection.Do("SCRIPT", "LOAD", advanceScript))
	if err != nil {
		return nil, err
	}
	return &store{newPipeline(connection), digest}, nil
}

func (s *store) issueChallenge(purpose api.Purpose, subject string) (string, error) {
	var random [32]byte
	if _, err := rand.Read(random[:]); err != nil {
		return "", err
	}
	challenge := base64.RawURLEncoding.EncodeToString(random[:])
	name := challengeName(challenge, purpose, subject)
	_, err := s.redis.start("SET", name, 1, "PX", challengeLifetime.Milliseconds()).wait()
	return challenge, err
}

// Its reply is 1 for exactly one caller.
func (s *store) spendChallenge(challenge string, purpose api.Purpose, subject string) *command {
	return s.redis.start("DEL", challengeName(challenge, purpose, subject))
}

// Its reply is 1 if the key is still in good standing and the counter is new.
func (s *store) advanceCounter(keyID string, counter uint32) *command {
	return s.redis.start("EVALSHA", s.advanceDigest, 1, "key:"+keyID, int64(counter))
}

// It returns false if the key is there already.
func (s *store) enrol(keyID string, point []byte, subject string) (bool, error) {
	record := append(append(make([]byte, pointOffset), point...), subject...)
	return redis.Bool(s.redis.start("SETNX", "key:"+keyID, record).wait())
}

// It returns nil if there is no such key.
func (s *store) findKey(keyID string) (*key, error) {
	reply, err := s.redis.start("GET", "key:"+keyID).wait()
	record, _ := reply.([]byte)
	if err != nil || len(record) < subjectOffset {
		return nil, err
	}
	return &key{record[0] == 1, record[pointOffset:subjectOffset], string(record[subjectOffset:])}, nil
}

func challengeName(challenge string, purpose api.Purpose, subject string) string {
	if purpose == api.Purpose_PURPOSE_ATTEST {
		return "attest:" + challenge + "\n" + subject
	}
	return "assert:" + challenge + "\n" + subject
}
