# Kills a command's processes if Pando dies. $1 is the id of the command's session.
# It uses only the shell's builtins, as it runs without a PATH.

# Pando sends a line when the command has ended. The pipe closes without one if Pando has died.
read -r _ && exit

# All are stopped before any is killed, so that none starts another process or loses its parent meanwhile.
group=$1
kill -STOP "-$group"
sessions=" $group " stopped=" " before=
while [ "$stopped" != "$before" ]; do
    before=$stopped
    for process in /proc/[0-9]*; do
        id=${process#/proc/} stat=
        case $stopped in *" $id "*) continue ;; esac
        # The name in it may hold line breaks. After the name come the state, parent, group and session.
        while read -r line; do stat=$line; done <"$process/stat"
        set -- ${stat##*) }
        [ $# -ge 4 ] || continue
        case $stopped in *" $2 "*) sessions="$sessions$4 " ;; esac
        case $sessions in *" $4 "*) kill -STOP "$id" && stopped="$stopped$id " ;; esac
    done
done
kill -KILL "-$group" $stopped
