# shellcheck shell=bash
# Starts and stops servers by name. Each gets a loopback port, and NAME.log for what it prints.

declare -A PORTS PIDS

SERVER_CORE=0
LOAD_CORE=1

listening() {
	[[ -n $(ss -Hltn "sport = :$1") ]]
}

# Gives NAME a free port, below the range that the kernel uses for outgoing connections.
claim_port() {
	until PORTS[$1]=$((20000 + SRANDOM % 12000)) && ! listening "${PORTS[$1]}"; do :; done
}

port() {
	echo "${PORTS[$1]}"
}

# url NAME [PATH]
url() {
	echo "http://127.0.0.1:${PORTS[$1]}${2:-}"
}

# launch NAME CORES COMMAND...
launch() {
	taskset -c "$2" "${@:3}" >"$1.log" 2>&1 &
	PIDS[$1]=$!
}

# start NAME CORES COMMAND...: launches it, and waits until it listens on the port claimed for it.
start() {
	local deadline=$((SECONDS + 60))

	launch "$@"
	until listening "${PORTS[$1]}"; do
		if ((SECONDS > deadline)) || ! kill -0 "${PIDS[$1]}" 2>/dev/null; then
			fail "$1 did not start"
		fi
		sleep 0.02
	done
}

stop() {
	local name

	for name; do
		kill "${PIDS[$name]}" 2>/dev/null || true
		wait "${PIDS[$name]}" || true
		unset "PIDS[$name]"
	done
}

stop_all() {
	stop "${!PIDS[@]}"
}

# NAME's process and its children. nginx's cache loader runs once, so requests don't pay for it.
processes() {
	ps -o pid=,args= --pid "${PIDS[$1]}" --ppid "${PIDS[$1]}" | awk '!/cache loader/ { print $1 }'
}

# memory_mb NAME VmRSS|VmHWM: resident memory, now or at its peak.
memory_mb() {
	awk -v field="$2:" '$1 == field { printf "%.1f\n", $2 * 1024 / 1e6 }' "/proc/${PIDS[$1]}/status"
}

# What NAME's processes have read from a device, as opposed to the kernel's cache.
disk_read_bytes() {
	processes "$1" | xargs -I PID cat /proc/PID/io |
		awk '$1 == "read_bytes:" { sum += $2 } END { printf "%.0f\n", sum }'
}

# start_vpcache NAME ARGUMENT...
start_vpcache() {
	claim_port "$1"
	start "$1" "$SERVER_CORE" "$VPCACHE" serve --listen "127.0.0.1:${PORTS[$1]}" --threads 1 "${@:2}"
}

# start_origin NAME FILE RENDER_MS: NAME.log gets a line for each render, with its start and end.
start_origin() {
	claim_port "$1"
	start "$1" "$LOAD_CORE" "$TOOLS/origin" "${PORTS[$1]}" "$2" "$3"
}

# start_bare floor|library FILE: FILE holds a whole response.
start_bare() {
	claim_port "$1"
	start "$1" "$SERVER_CORE" "$TOOLS/$1" "${PORTS[$1]}" "$2"
}
