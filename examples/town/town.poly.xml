<additional>
    <poly id="block00" type="building" fill="1" shape="12,12 138,12 138,138 12,138"/>
    <poly id="block01" type="building" fill="1" shape="12,162 138,162 138,288 12,288"/>
    <poly id="block02" type="building" fill="1" shape="12,312 138,312 138,438 12,438"/>
    <poly id="block10" type="building" fill="1" shape="162,12 288,12 288,138 162,138"/>
    <poly id="park" type="leisure.park" fill="1" shape="162,162 288,162 288,288 162,288"/>
    <poly id="block12" type="building" fill="1" shape="162,312 288,312 288,438 162,438"/>
    <poly id="block20" type="building" fill="1" shape="312,12 438,12 438,138 312,138"/>
    <poly id="block21" type="building" fill="1" shape="312,162 438,162 438,288 312,288"/>
    <poly id="block22" type="building" fill="1" shape="312,312 438,312 438,438 312,438"/>
</additional>
