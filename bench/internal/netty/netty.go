// Package netty builds the Java program that measures Netty.
package netty

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// The subjects.
const (
	NIO     = "Netty"
	Default = "Netty DefaultEventLoop"
)

//go:embed Peer.java
var source []byte

// jars are where Debian's libnetty-java has them.
var jars = []string{
	"/usr/share/java/netty-common.jar",
	"/usr/share/java/netty-buffer.jar",
	"/usr/share/java/netty-resolver.jar",
	"/usr/share/java/netty-transport.jar",
	"/usr/share/java/jctools-core.jar",
}

// Available returns nil if Java and Netty are installed, and otherwise what is missing.
func Available() error {
	for _, program := range []string{"java", "javac"} {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("no %s (Debian has it in default-jdk-headless)", program)
		}
	}
	for _, jar := range jars {
		if _, err := os.Stat(jar); err != nil {
			return fmt.Errorf("no %s (Debian has it in libnetty-java)", jar)
		}
	}
	return nil
}

// Version returns the version of Netty that is installed, as far as the name of its jar tells.
func Version() string {
	names, _ := filepath.Glob(strings.TrimSuffix(jars[0], ".jar") + "-*.jar") // the pattern is well formed
	if len(names) == 0 {
		return "unknown"
	}
	return strings.TrimSuffix(strings.TrimPrefix(filepath.Base(names[0]), "netty-common-"), ".jar")
}

// Build compiles the program into dir, and returns the command that runs it.
func Build(ctx context.Context, dir string) ([]string, error) {
	file, classes := filepath.Join(dir, "Peer.java"), dir+":"+strings.Join(jars, ":")
	if err := os.WriteFile(file, source, 0o600); err != nil {
		return nil, err
	}
	if out, err := exec.CommandContext(ctx, "javac", "-cp", classes, file).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("javac: %w: %s", err, out)
	}
	return []string{
		"java", "-cp", classes, "-XX:+UseParallelGC", "-Xms512m", "-XX:-UsePerfData",
		"-Dio.netty.leakDetection.level=disabled",
		// These let Netty take its fast paths for direct buffers and for the selector's keys.
		"-Dio.netty.tryReflectionSetAccessible=true",
		"--add-opens=java.base/java.nio=ALL-UNNAMED",
		"--add-opens=java.base/sun.nio.ch=ALL-UNNAMED",
		"--add-opens=java.base/jdk.internal.misc=ALL-UNNAMED",
		"Peer",
	}, nil
}
