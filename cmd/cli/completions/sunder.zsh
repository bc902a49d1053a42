#compdef sunder
# Completes sunder's command line in zsh. Where sunder offers nothing, files are offered.
_sunder() {
	local -a offers
	offers=(${(f)"$(${(Q)words[1]} __complete "${(@Q)words[2,CURRENT]}" 2>/dev/null)"})
	compadd -a offers || _files
}
if [[ $funcstack[1] == _sunder ]]; then
	_sunder "$@"
else
	compdef _sunder sunder
fi
