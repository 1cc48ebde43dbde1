"""A simulator that follows a script, and knows nothing of v2xgym.

Usage: scripted_simulator.py FOLDER --openGymPort=N [--simSeed=N]. FOLDER/script holds a line for
each step: a message in hex, "freeze", or "expect" and the last answer in hex. FOLDER/log gets the
arguments, and each answer in hex.
"""

import signal
import sys
import time
from pathlib import Path

import zmq

signal.signal(signal.SIGTERM, signal.SIG_IGN)
folder = Path(sys.argv[1])
socket = zmq.Context().socket(zmq.REQ)
socket.connect(f"tcp://localhost:{sys.argv[2].partition('=')[2]}")
with (folder / "log").open("a", buffering=1) as log:
    print(*sys.argv[2:], file=log)
    answer = ""
    for line in (folder / "script").read_text().splitlines():
        if line == "freeze":
            time.sleep(600)
        if line.startswith("expect"):
            if line != f"expect {answer}":
                sys.exit("The cast has failed.")
            continue
        socket.send(bytes.fromhex(line))
        answer = socket.recv().hex()
        print(answer, file=log)
        if answer == "1001":  # stopSimReq
            sys.exit()
sys.exit("The script has run out.")
