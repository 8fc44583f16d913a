package sandbox

import (
	"encoding/binary"
	"runtime"

	"golang.org/x/sys/unix"
)

// systemCallFilter returns a seccomp program against the two ways out that no
// namespace closes: the kernel's keyrings, which hold credentials, and vsock,
// which leads from a virtual machine such as WSL to its host. It also refuses
// io_uring and other architectures' calls, which would get around the filter.
//
// It returns nil on processors other than amd64 and arm64.
func systemCallFilter() []byte {
	type numbers struct{ arch, socket, addKey uint32 }
	native, ok := map[string]numbers{
		"amd64": {unix.AUDIT_ARCH_X86_64, 41, 248},
		"arm64": {unix.AUDIT_ARCH_AARCH64, 198, 217},
	}[runtime.GOARCH]
	if !ok {
		return nil
	}
	// Offsets in struct seccomp_data, and the bit that marks a call of x32.
	const call, arch, firstArgument, x32 = 0, 4, 16, 1 << 30

	load := func(offset uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
	}
	// branch skips that many instructions if the comparison holds, or if not.
	branch := func(comparison uint16, value uint32, ifSo, ifNot uint8) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_JMP | comparison | unix.BPF_K, K: value, Jt: ifSo, Jf: ifNot}
	}
	allow := unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW}
	refuse := unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)}

	program := []unix.SockFilter{
		load(arch), branch(unix.BPF_JEQ, native.arch, 1, 0), refuse,
		load(call), branch(unix.BPF_JGE, x32, 0, 1), refuse,
	}
	// add_key is followed by request_key and keyctl.
	for _, number := range []uint32{native.addKey, native.addKey + 1, native.addKey + 2, unix.SYS_IO_URING_SETUP} {
		program = append(program, branch(unix.BPF_JEQ, number, 0, 1), refuse)
	}
	program = append(program,
		branch(unix.BPF_JEQ, native.socket, 1, 0), allow,
		load(firstArgument), branch(unix.BPF_JEQ, unix.AF_VSOCK, 0, 1), refuse, allow)
	data, _ := binary.Append(nil, binary.NativeEndian, program) // its size is fixed
	return data
}
