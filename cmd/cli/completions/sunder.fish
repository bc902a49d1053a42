# Completes sunder's command line in fish. Where sunder offers nothing, files are offered.
function __sunder_offers
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -g __sunder_offered ($words[1] __complete $words[2..] "$current" 2>/dev/null)
    set -q __sunder_offered[1]
end
complete -c sunder -f -n __sunder_offers -a '$__sunder_offered'
