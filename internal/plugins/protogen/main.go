// Command protogen writes the Go code of the plugin protocol. It takes the place of protoc, so that
// `make proto` needs Go alone. It runs at the top of the repository.
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/pluginpb"
)

var sources = []string{"plugin/protocol/sink.proto", "plugin/protocol/data.proto"}

// The arguments are protoc plugins, as `go run` names them.
func main() {
	request, err := compile()
	if err != nil {
		log.Fatal(err)
	}
	for _, generator := range os.Args[1:] {
		if err := generate(generator, request); err != nil {
			log.Fatalf("%s: %v", generator, err)
		}
	}
}

// compile returns the request that protoc would give a plugin.
func compile() ([]byte, error) {
	compiler := protocompile.Compiler{Resolver: new(protocompile.SourceResolver), SourceInfoMode: protocompile.SourceInfoStandard}
	files, err := compiler.Compile(context.Background(), sources...)
	if err != nil {
		return nil, err
	}
	request := &pluginpb.CodeGeneratorRequest{FileToGenerate: sources, Parameter: proto.String("module=vecsink")}
	for _, file := range files {
		descriptor := protodesc.ToFileDescriptorProto(file)
		for _, location := range descriptor.GetSourceCodeInfo().GetLocation() {
			location.LeadingDetachedComments = nil // or every generated file would repeat the introduction
		}
		request.ProtoFile = append(request.ProtoFile, descriptor)
	}
	return proto.Marshal(request)
}

func generate(generator string, request []byte) error {
	cmd := exec.Command("go", "run", generator)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(request), os.Stderr
	output, err := cmd.Output()
	if err != nil {
		return err
	}
	var response pluginpb.CodeGeneratorResponse
	if err := proto.Unmarshal(output, &response); err != nil {
		return fmt.Errorf("reading its response: %w", err)
	}
	if response.Error != nil {
		return errors.New(response.GetError())
	}
	for _, file := range response.GetFile() {
		if err := os.MkdirAll(filepath.Dir(file.GetName()), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(file.GetName(), []byte(file.GetContent()), 0o644); err != nil {
			return err
		}
	}
	return nil
}
