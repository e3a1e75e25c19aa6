package main

import (
	"runtime"

	"github.com/gomodule/redigo/redis"
)

// A pipeline shares one connection between all calls, and sends whatever has gathered in one write.
type pipeline struct {
	connection redis.Conn
	unsent     chan *command
	unanswered chan *command
}

type command struct {
	name      string
	arguments []any
	reply     any
	err       error
	done      chan struct{}
}

func newPipeline(connection redis.Conn) *pipeline {
	const maxWaiting = 4096
	p := &pipeline{connection, make(chan *command, maxWaiting), make(chan *command, 2*maxWaiting)}
	go p.keepWriting()
	go p.keepReading()
	return p
}

// Commands that are started before any is waited for share a round trip.
func (p *pipeline) start(name string, arguments ...any) *command {
	c := &command{name: name, arguments: arguments, done: make(chan struct{})}
	p.unsent <- c
	return c
}

func (c *command) wait() (any, error) {
	<-c.done
	return c.reply, c.err
}

// A connection that fails stays failed, so the errors of writing show in the next read.
func (p *pipeline) keepWriting() {
	for c := range p.unsent {
		_ = p.connection.Send(c.name, c.arguments...)
		p.unanswered <- c
		if len(p.unsent) == 0 {
			// The calls that can run get their turn first, so that their commands join this write.
			runtime.Gosched()
		}
		if len(p.unsent) == 0 {
			_ = p.connection.Flush()
		}
	}
}

func (p *pipeline) keepReading() {
	for c := range p.unanswered {
		c.reply, c.err = p.connection.Receive()
		close(c.done)
	}
}
