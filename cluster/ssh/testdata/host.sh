# Makes a test host of the new namespaces that it is the first process of.
# Arguments: the lab's folder, the host's name, its address.
set -eu
lab=$1 name=$2 address=$3
[ $$ = 1 ]
read -r plugged

mount -t proc proc /proc
mount -t tmpfs -o mode=755 tmpfs /run
mkdir -m 755 /run/sshd /run/home /run/home/root /run/home/ann /run/home/bob
chown 4001:4001 /run/home/ann
chown 4002:4002 /run/home/bob
# The lab may lie where only root can read.
install -m 644 "$lab/key.pub" /run/authorized_keys

# Everything written to /etc lands in /run/etc.
mkdir /run/etc /run/work
mount -t overlay -o lowerdir=/etc,upperdir=/run/etc,workdir=/run/work overlay /etc
rm -f /etc/hosts /etc/machine-id /etc/resolv.conf /etc/sudoers
echo "$name" >/proc/sys/kernel/hostname
echo "127.0.0.1 localhost $name" >/etc/hosts
tr -d - </proc/sys/kernel/random/uuid >/etc/machine-id
# Bob's password is "open sesame".
cat >/etc/passwd <<'END'
root:*:0:0::/run/home/root:/bin/sh
sshd:*:4000:65534::/run/sshd:/usr/sbin/nologin
ann:*:4001:4001::/run/home/ann:/bin/bash
bob:$6$sundertest$aN98lDMBFHyTKpvLzyJ92ESqk/ZjPryehVX/XyPlOIW07gPrx/ReesNWADFrKO/kVdAXw2JeE3w.pMFIEBnR8/:4002:4002::/run/home/bob:/bin/sh
END
cat >/etc/sudoers <<'END'
ann ALL=(ALL) NOPASSWD: ALL
bob ALL=(ALL) ALL
END
chmod 440 /etc/sudoers
echo 'echo Welcome, Ann' >/run/home/ann/.bashrc

ip link set lo up
ip address add "$address/24" dev eth0
ip link set eth0 up
nft -f - <<'END'
table inet owners {
	chain input { type filter hook input priority 0; tcp dport 23 drop; }
}
END

exec /usr/sbin/sshd -D -e -f /dev/null -h "$lab/host-ed25519" -h "$lab/host-ecdsa" \
	-o AuthorizedKeysFile=/run/authorized_keys -o PasswordAuthentication=no -o PidFile=none -o LoginGraceTime=0
