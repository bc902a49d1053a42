# Completes sunder's command line in bash. Where sunder offers nothing, files are offered.
_sunder() {
	local word words=()
	# bash makes three words of --flag=value.
	for word in "${COMP_WORDS[@]:1:COMP_CWORD}"; do
		[[ $word == = ]] || words+=("$word")
	done
	[[ $word == = ]] && words+=("")
	COMPREPLY=()
	while read -r word; do
		COMPREPLY+=("$word")
	done < <("$1" __complete "${words[@]}" 2>/dev/null)
}
complete -o default -F _sunder sunder
