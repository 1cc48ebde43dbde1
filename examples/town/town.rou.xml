<routes>
    <flow id="A0-D3" fromJunction="A0" toJunction="D3" end="600" probability="0.1"/>
    <flow id="D3-A0" fromJunction="D3" toJunction="A0" end="600" probability="0.1"/>
    <flow id="A3-D0" fromJunction="A3" toJunction="D0" end="600" probability="0.1"/>
    <flow id="D0-A3" fromJunction="D0" toJunction="A3" end="600" probability="0.1"/>
    <flow id="A1-D1" fromJunction="A1" toJunction="D1" end="600" probability="0.1"/>
    <flow id="D2-A2" fromJunction="D2" toJunction="A2" end="600" probability="0.1"/>
    <flow id="B0-B3" fromJunction="B0" toJunction="B3" end="600" probability="0.1"/>
    <flow id="C3-C0" fromJunction="C3" toJunction="C0" end="600" probability="0.1"/>
</routes>
