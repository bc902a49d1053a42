// Package custom makes a system out of a YAML file, so that testing a database
// takes no Go. A Compose file is read as one whose roles are its services.
//
// The file says how to start a node, and which request does what. A request goes
// over HTTP, to a command on the node, or to a driver: a program in any language
// that answers JSON lines. docs/your-system.md is the guide to it.
//
// A mistake in the file or the driver ends the run as an error. It is never
// left to look like a failure of the system.
package custom

import (
	"github.com/sunder-harness/sunder/internal/yamlfile"
	"github.com/sunder-harness/sunder/systems/custom/internal/composefile"
)

// format is the version of the system format that this package reads.
const format = 1

// file is a system as it is written. The doc tags go into the JSON Schema.
type file struct {
	Format    int                       `yaml:"format"`
	Name      yamlfile.Word             `yaml:"name" doc:"The system's name in reports and signatures. The default is the file's."`
	Version   string                    `yaml:"version" doc:"The version to build, download or pull unless --version is given."`
	Nodes     int                       `yaml:"nodes" doc:"How many nodes a cluster starts with. The default is 3."`
	Programs  []program                 `yaml:"programs" doc:"The executables that nodes run, the server first."`
	Settings  map[yamlfile.Word]setting `yaml:"settings" doc:"The keys of --set. Templates read them as .Set.KEY."`
	IDs       yamlfile.Word             `yaml:"ids" enum:"hex,uuid,number" doc:"Has sunder choose member IDs of this form, for templates to read as .ID."`
	MachineID bool                      `yaml:"machine-id" doc:"Writes the member ID to /etc/machine-id."`
	Files     []nodeFile                `yaml:"files" doc:"Files to write on a node before it starts."`
	Processes []process                 `yaml:"processes" doc:"What a node runs, in order. Each stays in the foreground."`
	PeerPorts []uint16                  `yaml:"peer-ports" doc:"The ports on which nodes talk to each other, that of elections first."`
	Roles     []role                    `yaml:"roles" doc:"The kinds of node, where there are several. The first is the cluster under test."`
	Omit      []yamlfile.Word           `yaml:"omit" doc:"In a Compose file: the services to leave out."`
	Driver    *driverFile               `yaml:"driver" doc:"A program on the controller that answers requests as JSON lines."`

	Serve    *request `yaml:"serve" doc:"A request that succeeds only through a working leader. It tells that a node is ready."`
	Views    []view   `yaml:"views" doc:"How to read a node's own opinion of the members, for each layer that has one."`
	Identify *query   `yaml:"identify" doc:"Reads a node's own member ID, where the system chooses it."`
	Setup    *setup   `yaml:"setup" doc:"A request that is sent once the cluster has formed, and before any client starts."`

	Join       *query   `yaml:"join" doc:"Announces .Member through another node before it starts. The value, if any, is its ID."`
	Promote    *request `yaml:"promote" doc:"Gives the learner .Member its vote."`
	Readdress  *request `yaml:"readdress" doc:"Tells the cluster the new address of .Member."`
	Leave      *request `yaml:"leave" doc:"Asks the node itself to leave."`
	Remove     *request `yaml:"remove" doc:"Takes .Member out through another node."`
	Prune      *request `yaml:"prune" doc:"Takes .Member out as remove does, and leaves no tombstone."`
	MoveLeader *request `yaml:"move-leader" doc:"Asks the leader to hand over to .Member."`
	Recovery   recovery `yaml:"recovery" doc:"The requests for a backup, a restore and a forced new cluster."`

	Register *register `yaml:"register" doc:"The requests of the register workload."`
	Set      *set      `yaml:"set" doc:"The requests of the set workload."`
	Append   *lists    `yaml:"append" doc:"The request of the append workload, and the isolation that it promises."`

	Timing timing `yaml:"timing" doc:"Fits a run to the system's timers."`
	Rules  rules  `yaml:"rules" doc:"What the system does about membership by itself."`
}

type role struct {
	Name      yamlfile.Word   `yaml:"name" doc:"Its name in targets and in DNS."`
	Count     int             `yaml:"count" doc:"How many nodes it starts with. The default is 3."`
	Image     string          `yaml:"image" doc:"The container image that its nodes run in on docker. {version} stands for the file's version."`
	Volumes   []string        `yaml:"volumes" doc:"Directories of the image that hold data, beside .DataDir and those that the image declares."`
	Programs  []program       `yaml:"programs" doc:"The executables that only this role runs. With an image, they are for the other runtimes."`
	Files     []nodeFile      `yaml:"files" doc:"Files for its nodes, beside those for all."`
	Processes []process       `yaml:"processes" doc:"What its nodes run, in order."`
	PeerPorts []uint16        `yaml:"peer-ports" doc:"The ports on which its nodes listen to others."`
	Group     yamlfile.Word   `yaml:"group" doc:"Roles of one group share a quorum, and a write needs that of every group. The default is a group of its own; none is no group."`
	Clients   *bool           `yaml:"clients" doc:"Whether workloads connect to its nodes. By default only the first role takes clients."`
	After     []yamlfile.Word `yaml:"after" doc:"The roles whose nodes must serve before its own first start."`
	Serve     *request        `yaml:"serve" doc:"Takes the place of the file's serve on its nodes."`

	// at is the role's path in the file, and empty if it is not written as one.
	at string
	// service is set for the roles of a Compose file.
	service *composefile.Service
}

type setup struct {
	request
	Role yamlfile.Word `yaml:"role" doc:"The role of the node that is asked. The default is the first."`
}

type program struct {
	Name        string   `yaml:"name" short:"true" doc:"Its name in run. Alone, it is looked up on the controller's PATH."`
	Command     string   `yaml:"command" doc:"A path on the controller, from this file's folder, or a name on its PATH."`
	Package     string   `yaml:"package" doc:"A Go package to build at the version."`
	Archive     string   `yaml:"archive" doc:"The URL of a .tar.gz that holds it. {version} stands for the version."`
	Image       string   `yaml:"image" doc:"A container image that holds it. {version} stands for the version."`
	Path        string   `yaml:"path" doc:"Where an image has it, if not on the image's PATH."`
	VersionArgs []string `yaml:"version-args" doc:"The arguments that make it print its version."`
}

type setting struct {
	Choices []string `yaml:"choices" short:"true" doc:"The valid values, the default first."`
	Default *string  `yaml:"default" doc:"In place of choices: the default of a setting that takes any value."`
	Doc     string   `yaml:"doc"`
}

type nodeFile struct {
	Path text   `yaml:"path" doc:"Where it goes. A relative path is in .ConfigDir."`
	Text text   `yaml:"text" doc:"Its content, as a template."`
	From string `yaml:"from" doc:"A file beside this one, copied as it is."`
	Once bool   `yaml:"once" doc:"Writes it only into a fresh .DataDir, for a file that the server rewrites."`

	content []byte
	// at is its path in the file.
	at string
}

type process struct {
	Name  string `yaml:"name" doc:"Its name in logs. The default is the program's."`
	Run   []text `yaml:"run" doc:"A program and its arguments. No shell is involved, and an argument that comes out empty is left out."`
	Env   []text `yaml:"env" doc:"Variables, each as KEY=VALUE."`
	User  string `yaml:"user" doc:"Whom it runs as: a name or a number, perhaps with a group, as in postgres or 999:999. The default is root."`
	Ready string `yaml:"ready" doc:"Text that it prints when the processes after it may start."`
}

type driverFile struct {
	Run      []string          `yaml:"run" doc:"The command and its arguments, run in this file's folder."`
	Env      []text            `yaml:"env" doc:"Variables, each as KEY=VALUE, beside those of the controller. They may use .Set."`
	Files    []string          `yaml:"files" doc:"What else it needs from this file's folder, for run folders to keep."`
	Image    string            `yaml:"image" doc:"For sunder compose: an image that has its interpreter and libraries. A compiled driver needs none."`
	Ports    []uint16          `yaml:"ports" doc:"The TCP ports of the nodes that it connects to. It can reach nothing else."`
	Patience yamlfile.Duration `yaml:"patience" doc:"How long past a request's time-out it may stay silent. The default is 15s."`

	// program is the first word of Run as it was written.
	program string
}

// request is one thing to ask of a node.
type request struct {
	Ask     text            `yaml:"ask" short:"true" doc:"An HTTP request, as in \"GET :8080/status\", or the word driver."`
	Headers map[string]text `yaml:"headers"`
	Body    text            `yaml:"body"`
	Run     []text          `yaml:"run" doc:"A command to run on the node, in place of ask."`
	Refused pattern         `yaml:"refused" doc:"A regular expression for the errors that mean: it did not happen, and never will."`
	Accept  pattern         `yaml:"accept" doc:"A regular expression for the errors that are a success with no answer, such as an absent key."`

	// at is the request's path in the file.
	at string
}

// query is a request whose answer holds one value.
type query struct {
	request
	Value *pick `yaml:"value" doc:"Where the answer has the value."`
}

type view struct {
	request
	Layer     yamlfile.Word   `yaml:"layer" doc:"The layer's name, such as raft or gossip."`
	Roles     []yamlfile.Word `yaml:"roles" doc:"The roles whose nodes the view lists. The default is the first role's group."`
	Observers []yamlfile.Word `yaml:"observers" doc:"The roles whose nodes are asked. The default is those that it lists."`
	Replicas  int             `yaml:"replicas" doc:"For a group that the system places on only some nodes: how many members it has."`
	KeepsDead bool            `yaml:"keeps-dead" doc:"A member listed as down is only a tombstone here, as in gossip."`
	Members   *pick           `yaml:"members" doc:"Where the answer has the members, as in \"members.*\"."`
	ID        *pick           `yaml:"id" doc:"Where a member has its ID."`
	Name      *pick           `yaml:"name" doc:"Where a member has its name."`
	Address   *pick           `yaml:"address" doc:"Where a member has its IP address, which may be part of a URL."`
	Status    *pick           `yaml:"status" doc:"Where a member has its status: alive, joining, leaving, down or left."`
	Role      *pick           `yaml:"role" doc:"Where a member has its role: voter or learner."`
	Leader    *pick           `yaml:"leader" doc:"Where the answer has the leader's ID, name or address."`
	Term      *pick           `yaml:"term" doc:"Where the answer has the leader's term."`
	LeaderBy  *request        `yaml:"leader-by" doc:"A second request, if leader and term are in another answer."`
}

type register struct {
	Read  *query   `yaml:"read" doc:"Reads .Key. An absent key has the empty value."`
	Write *request `yaml:"write" doc:"Writes .Value to .Key."`
	CAS   *swap    `yaml:"cas" doc:"Writes .Value to .Key if it holds .Old."`
}

type swap struct {
	request
	Swapped *pick `yaml:"swapped" doc:"Where the answer says true or false. Without it, any success has written."`
	Found   *pick `yaml:"found" doc:"Where an answer that says false has the key's value."`
}

type set struct {
	Add  *request `yaml:"add" doc:"Adds the number .Value to the set .Key."`
	Read *query   `yaml:"read" doc:"Reads the set .Key. The value is every element, as in \"items.*\"."`
}

type lists struct {
	Txn         *request `yaml:"txn" doc:"Runs a transaction of reads and appends. It must go to the driver."`
	Consistency text     `yaml:"consistency" doc:"The isolation level that transactions promise, such as snapshot-isolation. It may use .Set. The default is strict-serializable."`
}

type timing struct {
	Deadline   yamlfile.Duration `yaml:"deadline" doc:"How long the cluster may take to form, and to recover. The default is 30s."`
	Window     yamlfile.Duration `yaml:"window" doc:"How long it must then stay well: longer than its slowest timer. The default is 6s."`
	Poll       yamlfile.Duration `yaml:"poll" doc:"The pause between views. The default is 500ms."`
	Patience   yamlfile.Duration `yaml:"patience" doc:"The shortest stall that can upset its failure detector. The default is 700ms."`
	TimeLimit  yamlfile.Duration `yaml:"time-limit" doc:"The length of a random run. The default is 20s."`
	ShortFault yamlfile.Duration `yaml:"short-fault" doc:"The shortest generated fault. The default is 2s."`
	LongFault  yamlfile.Duration `yaml:"long-fault" doc:"The longest generated fault. The default is three times the shortest."`
	Operation  yamlfile.Duration `yaml:"operation" doc:"The time-out of a client's request. The default is 2s."`
	Request    yamlfile.Duration `yaml:"request" doc:"The time-out of any other request. The default is 3s."`
	Rate       *int              `yaml:"rate" doc:"Operations a second; 0 is flat out. The default is 100."`
}

type rules struct {
	FixedMembers      bool `yaml:"fixed-members" doc:"No node can be added or removed once the cluster has started."`
	EvictsUnreachable bool `yaml:"evicts-unreachable" doc:"It drops members that it cannot reach, and takes them back."`
	RemovedMayReturn  bool `yaml:"removed-may-return" doc:"It takes a removed member in again if that comes back with its data."`
	LeaderWrites      bool `yaml:"leader-writes" doc:"Only the leader takes writes. The other nodes refuse them, and do not pass them on."`
}
