<fcd-export>
<timestep time="0"><vehicle id="v0" x="0" y="0"/><vehicle id="v1" x="30" y="0"/><vehicle id="v2" x="60" y="0"/></timestep>
<timestep time="1"><vehicle id="v0" x="10" y="0"/><vehicle id="v1" x="40" y="0"/><vehicle id="v2" x="70" y="0"/></timestep>
<timestep time="2"><vehicle id="v0" x="20" y="0"/><vehicle id="v1" x="50" y="0"/><vehicle id="v3" x="110" y="0"/></timestep>
<timestep time="3"><vehicle id="v0" x="30" y="0"/><vehicle id="v1" x="60" y="0"/><vehicle id="v3" x="120" y="0"/></timestep>
</fcd-export>
