//go:build linux && !amd64

package disk

const nativeArch = 0

func (d *Disk) rules() map[int32]rule { return nil }
