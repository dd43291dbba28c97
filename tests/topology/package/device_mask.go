// device-mask HOST_ROOT DEVICE
package main

// #cgo pkg-config: dra-cpu-topology
// #include <dra-cpu/mask.h>
// #include <stdlib.h>
import "C"

import (
	"errors"
	"fmt"
	"os"
	"unsafe"
)

func deviceMask(hostRoot, device string) (string, error) {
	root, name := C.CString(hostRoot), C.CString(device)
	defer C.free(unsafe.Pointer(root))
	defer C.free(unsafe.Pointer(name))
	var text [C.DRA_CPU_MASK_TEXT_SIZE]C.char
	if C.dra_cpu_device_mask(root, name, &text[0], C.size_t(len(text))) != 0 {
		return "", errors.New(C.GoString(&text[0]))
	}
	return C.GoString(&text[0]), nil
}

func main() {
	if len(os.Args) != 3 {
		os.Exit(2)
	}
	mask, err := deviceMask(os.Args[1], os.Args[2])
	if err != nil {
		fmt.Print(err)
		os.Exit(1)
	}
	fmt.Print(mask)
}
