//go:build unix

// Package testpostgres starts a real PostgreSQL for a test, on loopback and in a folder of its own.
package testpostgres

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
)

// Server is a PostgreSQL that ends with its test.
type Server struct {
	tb        testing.TB
	bin, dir  string
	port      int
	owner     *syscall.Credential
	running   bool
	databases atomic.Int32
}

// New makes and starts a server. PostgreSQL refuses to run as root, so root runs it as nobody.
func New(tb testing.TB) *Server {
	tb.Helper()
	bin, err := exec.Command("pg_config", "--bindir").Output()
	if err != nil {
		tb.Fatalf("this test needs PostgreSQL, with pg_config in PATH: %v", err)
	}
	s := &Server{tb: tb, bin: strings.TrimSpace(string(bin))}
	// Not tb.TempDir, whose parent no other user may enter.
	s.dir, err = os.MkdirTemp("", "toolsift-postgres-")
	s.check(err)
	tb.Cleanup(func() {
		s.Stop()
		os.RemoveAll(s.dir)
	})
	if os.Geteuid() == 0 {
		nobody, err := user.Lookup("nobody")
		s.check(err)
		uid, _ := strconv.Atoi(nobody.Uid)
		gid, _ := strconv.Atoi(nobody.Gid)
		s.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
		s.check(os.Chown(s.dir, uid, gid))
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.check(err)
	s.port = listener.Addr().(*net.TCPAddr).Port
	s.run("initdb", "--username=toolsift", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")
	listener.Close()
	s.Start()
	return s
}

func (s *Server) check(err error) {
	s.tb.Helper()
	if err != nil {
		s.tb.Fatal(err)
	}
}

func (s *Server) run(program string, args ...string) {
	s.tb.Helper()
	cmd := exec.Command(filepath.Join(s.bin, program), args...)
	cmd.Dir, cmd.Env = s.dir, []string{"PGDATA=" + filepath.Join(s.dir, "data"), "PATH=" + os.Getenv("PATH")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: s.owner}
	if out, err := cmd.CombinedOutput(); err != nil {
		log, _ := os.ReadFile(filepath.Join(s.dir, "log"))
		s.tb.Fatalf("%s: %v\n%s%s", program, err, out, log)
	}
}

// Start starts a stopped server on the port that it had.
func (s *Server) Start() {
	s.run("pg_ctl", "start", "--wait", "--log=log",
		fmt.Sprintf("--options=-p %d -c listen_addresses=127.0.0.1 -c unix_socket_directories=''", s.port))
	s.running = true
}

// Stop stops the server at once, as a crash would.
func (s *Server) Stop() {
	if s.running {
		s.running = false
		s.run("pg_ctl", "stop", "--wait", "--mode=immediate")
	}
}

// Database makes an empty database and returns its address.
func (s *Server) Database(tb testing.TB) string {
	tb.Helper()
	base := fmt.Sprintf("postgres://toolsift@127.0.0.1:%d/", s.port)
	name := fmt.Sprintf("test%d", s.databases.Add(1))
	conn, err := pgx.Connect(context.Background(), base+"postgres")
	if err != nil {
		tb.Fatal(err)
	}
	defer conn.Close(context.Background())
	if _, err := conn.Exec(context.Background(), "CREATE DATABASE "+name); err != nil {
		tb.Fatal(err)
	}
	return base + name
}
