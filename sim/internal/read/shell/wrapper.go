package shell

import (
	"path"
	"slices"
	"strings"
)

// PlaceKind says how a wrapper reaches another network namespace.
type PlaceKind uint8

// The kinds of Place.
const (
	Machine   PlaceKind = iota + 1 // ssh, kubectl debug node
	Container                      // kubectl exec, docker exec
	Namespace                      // ip netns exec, nsenter: the name means something only on the machine where it was typed
)

// A Place is where a wrapper runs its command. The zero Place is the shell's own namespace.
type Place struct {
	Kind PlaceKind
	Name string
	// Starts is the `kubectl run` that makes the pod, with no command, image or environment.
	Starts string
}

// prefixes are the programs that run the rest of their words where they stand, each with its options that take a value.
var prefixes = map[string]string{
	"sudo": "-u -g -p -C -D --user", "doas": "-u", "env": "-u", "time": "", "command": "", "exec": "", "nohup": "", "nice": "-n",
	"watch": "-n --interval", "busybox": "", "toybox": "", "stdbuf": "", "pkexec": "--user", "run0": "-u",
	"microk8s": "", "k3s": "", "k0s": "", "wsl": "-d -u --distribution --user",
}

// unwrap takes off the programs that only run another. If that is a shell given a script, it returns the script.
func unwrap(words []string) (inner []string, inside Place, script string) {
	for len(words) > 0 {
		if Assigns(words[0]) {
			words = words[1:]
			continue
		}
		words[0] = Program(words[0])
		if valued, ok := prefixes[words[0]]; ok {
			words = operands(words[1:], valued)
			continue
		}
		if isShell(words[0]) {
			if i := slices.IndexFunc(words, isScriptOption); i > 0 && i+1 < len(words) {
				return words, inside, words[i+1]
			}
			if words[0] == "su" || len(operands(words[1:], "")) == 0 {
				return nil, inside, ""
			}
		}
		rest, place, ok := enter(words)
		if !ok {
			break
		}
		if place != (Place{}) {
			inside = place
		}
		if words[0] == "ssh" && len(rest) > 0 {
			return words, inside, strings.Join(rest, " ")
		}
		words = rest
	}
	return words, inside, ""
}

// Program returns the usual name of the program that a command's first word runs.
func Program(word string) string {
	if strings.Contains(word, "/") {
		word = path.Base(word)
	}
	if word = strings.TrimSuffix(word, ".exe"); word == "oc" || word == "k" || word == "microk8s.kubectl" {
		return "kubectl"
	}
	return word
}

// Wraps reports whether a program runs another that its arguments name.
func Wraps(program string) bool {
	_, prefix := prefixes[program]
	return prefix || isShell(program) || isRuntime(program) || slices.Contains([]string{"ssh", "nsenter", "chroot", "timeout"}, program)
}

func isShell(program string) bool {
	return slices.Contains([]string{"sh", "bash", "ash", "dash", "zsh", "su"}, program)
}

func isRuntime(program string) bool {
	return slices.Contains([]string{"docker", "docker-compose", "podman", "nerdctl", "crictl", "lxc", "incus"}, program)
}

func isScriptOption(word string) bool {
	return len(word) > 1 && word[0] == '-' && word[1] != '-' && strings.HasSuffix(word, "c")
}

// operands returns the words after the leading options, of which those listed in valued take the next word.
func operands(words []string, valued string) []string {
	for len(words) > 0 && strings.HasPrefix(words[0], "-") {
		option := words[0]
		if words = words[1:]; option == "--" {
			break
		}
		if len(words) > 0 && slices.Contains(strings.Fields(valued), option) {
			words = words[1:]
		}
	}
	return words
}

// enter reads a wrapper that names something before its command.
func enter(words []string) (rest []string, place Place, ok bool) {
	switch program := words[0]; {
	case program == "timeout" || program == "chroot":
		rest, _, ok = named(operands(words[1:], "-s -k"), 0)
		return rest, Place{}, ok
	case program == "ssh":
		rest, place, ok = named(operands(words[1:], "-i -p -l -o -F -J -L -R -D"), Machine)
		place.Name = place.Name[strings.LastIndexByte(place.Name, '@')+1:]
		return rest, place, ok
	case program == "ip":
		return enterNetns(words)
	case program == "nsenter":
		return enterProcess(words)
	case program == "kubectl":
		return enterPod(words)
	case isRuntime(program):
		return enterContainer(words)
	}
	return nil, Place{}, false
}

// LogOf returns the container or the pod whose log a command prints, or "".
func LogOf(words []string) string {
	const valued = "-n --namespace -c --container --tail --since -l --selector"
	if len(words) == 0 || words[0] != "kubectl" && !isRuntime(words[0]) {
		return ""
	}
	i := slices.Index(words, "logs")
	if rest := operands(words[i+1:], valued); i > 0 && len(rest) > 0 {
		return path.Base(rest[0])
	}
	return ""
}

// named splits NAME [--] COMMAND.
func named(words []string, kind PlaceKind) (rest []string, place Place, ok bool) {
	if len(words) == 0 {
		return nil, Place{}, false
	}
	return operands(words[1:], ""), Place{Kind: kind, Name: words[0]}, true
}

func enterNetns(words []string) (rest []string, place Place, ok bool) {
	if len(words) > 3 && abbreviates(words[1], "netns", 3) && abbreviates(words[2], "exec", 1) {
		return named(words[3:], Namespace)
	}
	for i := 1; i+1 < len(words) && strings.HasPrefix(words[i], "-"); i++ {
		if option := strings.TrimLeft(words[i], "-"); option == "n" || abbreviates(option, "netns", 3) {
			return slices.Concat(words[:i], words[i+2:]), Place{Kind: Namespace, Name: words[i+1]}, true
		}
	}
	return nil, Place{}, false
}

func abbreviates(word, full string, shortest int) bool {
	return len(word) >= shortest && strings.HasPrefix(full, word)
}

func enterProcess(words []string) (rest []string, place Place, ok bool) {
	rest = operands(words[1:], "-t --target")
	var target, file string
	network := false
	for i, option := range words[:len(words)-len(rest)] {
		name, value, _ := strings.Cut(option, "=")
		switch {
		case name == "--target" && value != "":
			target = value
		case (name == "-t" || name == "--target") && i+1 < len(words):
			target = words[i+1]
		case strings.HasPrefix(name, "-t"):
			target = name[2:]
		case name == "--net" || name == "--all" || name == "-a":
			network, file = true, value
		case strings.HasPrefix(name, "-n"):
			network, file = true, strings.TrimLeft(option[2:], "=")
		}
	}
	switch {
	case strings.Contains(file, "netns/"):
		place = Place{Kind: Namespace, Name: path.Base(file)}
	case strings.HasPrefix(file, "/proc/"):
		place = Place{Kind: Namespace, Name: "pid-" + strings.Split(file, "/")[2]}
	case strings.HasPrefix(target, "$("): // $(docker inspect -f ... NAME)
		place = Place{Kind: Container, Name: strings.Trim(target[strings.LastIndexByte(target, ' ')+1:], `$()"'`)}
	case network && target != "1":
		place = Place{Kind: Namespace, Name: "pid-" + strings.Trim(target, "${}")}
	}
	return rest, place, true
}

// podOptions returns the options of `kubectl run` that bear on the network.
func podOptions(words []string) (kept []string) {
	for i, word := range words {
		switch name, _, attached := strings.Cut(word, "="); {
		case word == "--":
			return kept
		case name == "--expose" || name == "--dry-run":
			kept = append(kept, name)
		case !slices.Contains([]string{"-n", "--namespace", "-l", "--labels", "--port"}, name):
		case attached:
			kept = append(kept, word)
		default:
			kept = append(kept, words[i:min(i+2, len(words))]...)
		}
	}
	return kept
}

func enterPod(words []string) (rest []string, place Place, ok bool) {
	const valued = "-n --namespace -c --container --context --kubeconfig --image --profile --target --restart -l --labels --port --env"
	args := operands(words[1:], valued)
	if len(args) == 0 || !slices.Contains([]string{"exec", "debug", "run", "rsh", "attach"}, args[0]) {
		return nil, Place{}, false
	}
	verb := args[0]
	if args = operands(args[1:], valued); len(args) == 0 {
		return nil, Place{}, false
	}
	if place = (Place{Kind: Container, Name: path.Base(args[0])}); verb == "run" {
		place.Starts = Join(append([]string{"kubectl", "run", args[0]}, podOptions(words)...)...)
	}
	if strings.HasPrefix(args[0], "node/") || strings.HasPrefix(args[0], "nodes/") {
		place.Kind = Machine
	}
	return operands(args[1:], valued), place, true
}

// startsService tells a `docker run` that sets a container up from one that only runs a command in it.
func startsService(args, command []string) bool {
	hasLetter := func(letters string) bool {
		return slices.ContainsFunc(args[:len(args)-len(command)], func(word string) bool {
			cluster, isShort := strings.CutPrefix(word, "-")
			return isShort && strings.ContainsAny(cluster[:len(cluster)-len(strings.TrimLeft(cluster, "ditpP"))], letters)
		})
	}
	isServiceOption := func(word string) bool {
		name, _, _ := strings.Cut(word, "=")
		return name == "--detach" || name == "--publish" || name == "--restart"
	}
	return hasLetter("dpP") || slices.ContainsFunc(args, isServiceOption) || len(command) == 0 && !hasLetter("it")
}

func enterContainer(words []string) (rest []string, place Place, ok bool) {
	const valued = "-u --user -e --env -w --workdir -v --volume -p --publish --name --net --network --cap-add --entrypoint --ip --dns --pid"
	args := words[1:]
	if len(args) > 0 && (args[0] == "container" || args[0] == "compose") {
		args = args[1:]
	}
	if len(args) == 0 || args[0] != "exec" && args[0] != "run" {
		return nil, Place{}, false
	}
	if rest, place, ok = named(operands(args[1:], valued), Container); !ok || args[0] == "exec" {
		return rest, place, ok
	}
	options := args[:len(args)-len(rest)]
	if words[1] != "compose" && !strings.HasSuffix(words[0], "-compose") && startsService(args, rest) {
		return nil, Place{}, false
	}
	network := optionValue(options, "--net") + optionValue(options, "--network")
	switch name := optionValue(options, "--name"); {
	case network == "host":
		place = Place{}
	case strings.HasPrefix(network, "container:"):
		place.Name = strings.TrimPrefix(network, "container:")
	case name != "":
		place.Name = name
	default:
		place.Name, _, _ = strings.Cut(path.Base(place.Name), ":")
	}
	return rest, place, true
}

func optionValue(words []string, option string) string {
	for i, word := range words {
		if value, ok := strings.CutPrefix(word, option+"="); ok {
			return value
		}
		if word == option && i+1 < len(words) {
			return words[i+1]
		}
	}
	return ""
}
