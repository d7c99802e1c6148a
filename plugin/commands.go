package plugin

import (
	"encoding/json"
	"errors"
	"io"
	"os"

	"google.golang.org/protobuf/encoding/protojson"

	"vecsink/connector"
	"vecsink/plugin/protocol"
)

// runCommand answers one of the questions that need no server.
func runCommand(sink connector.Plugin[connector.Sink], command string) error {
	out := json.NewEncoder(os.Stdout)
	os.Stdout = os.Stderr // whatever the sink prints is no part of the answer
	switch command {
	case protocol.DescribeCommand:
		return out.Encode(describe(sink))
	case protocol.ValidateCommand:
		input, err := io.ReadAll(os.Stdin)
		if err != nil {
			return err
		}
		var request protocol.ValidateRequest
		if err := (protojson.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(input, &request); err != nil {
			return err
		}
		response, err := protojson.Marshal(validate(sink, &request))
		if err != nil {
			return err
		}
		return out.Encode(json.RawMessage(response))
	default:
		return errors.New("this is a vecsink plugin, which a worker runs; see `vecsink plugin --help`")
	}
}

func describe(sink connector.Plugin[connector.Sink]) protocol.Description {
	d := protocol.Description{Protocol: protocol.Version, Class: sink.Class, Doc: sink.Doc}
	for _, key := range sink.Keys {
		d.Keys = append(d.Keys, protocol.Key{
			Name: key.Name, Type: key.Type, Default: key.Default, Required: key.Required, Doc: key.Doc,
			Choices: key.Choices, Address: key.Address, Prominent: key.Prominent, Affects: key.Affects,
		})
	}
	return d
}

func validate(sink connector.Plugin[connector.Sink], request *protocol.ValidateRequest) *protocol.ValidateResponse {
	host := request.GetHost().Decode()
	instance, err := connector.NewWithHost(host, sink, request.GetConfig())
	can := connector.CapabilitiesOf(instance)
	if can.Mapper != nil {
		err = errors.Join(err, errors.New("a sink that maps records itself must be built into the worker"))
	}
	response := &protocol.ValidateResponse{Capabilities: &protocol.Capabilities{
		Prepare: can.Preparer != nil, Read: can.Reader != nil, Scan: can.Scanner != nil, Preview: can.Previewer != nil,
		Search: can.Searcher != nil, Probe: can.Probe != nil, CheckCollection: can.CheckCollection != nil,
	}}
	for _, fault := range connector.FaultsOf(err, "connector.class") {
		response.Faults = append(response.Faults, &protocol.Fault{Key: fault.Key, Message: protocol.Text(fault.Message)})
	}
	if can.CheckTenants != nil {
		response.TenantsRefusal = protocol.NewError(can.CheckTenants()).GetMessage()
	}
	if can.CheckCollection != nil && request.Collection != nil {
		response.CollectionRefusal = protocol.NewError(can.CheckCollection(request.GetCollection())).GetMessage()
	}
	if sink.Defaults != nil {
		config, _ := connector.ParseConfig(host, "", sink.Keys, request.GetConfig()) // its faults are listed above
		response.Defaults = protocol.NewDefaults(sink.Defaults(config))
	}
	return response
}
