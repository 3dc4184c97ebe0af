<mujoco model="planar-biped">
  <option timestep="0.00833333" integrator="implicitfast" tolerance="1e-5"/>
  <default>
    <joint armature=".05"/>
    <!-- Only the feet collide, and only with the floor. -->
    <geom type="capsule" contype="0" conaffinity="0"/>
    <motor ctrlrange="-1 1"/>
  </default>
  <worldbody>
    <geom name="floor" type="plane" size="0 0 1" contype="1"/>
    <body name="trunk" pos="0 0 .88">
      <joint name="along" type="slide" axis="1 0 0" armature="0"/>
      <joint name="up" type="slide" axis="0 0 1" armature="0"/>
      <joint name="pitch" axis="0 1 0" armature="0"/>
      <geom fromto="0 -.07 .02 0 .07 .02" size=".09" mass="10"/>
      <geom fromto="-.03 0 .18 -.04 0 .38" size=".11" mass="17"/>
      <geom fromto="-.04 -.19 .42 -.04 .19 .42" size=".06" mass="9"/>
      <geom type="sphere" pos="-.03 0 .62" size=".09" mass="4"/>
      <site name="head" pos="-.05 0 .55"/>
      <body name="left_thigh" pos="0 .114 0">
        <joint name="left_hip" axis="0 -1 0" range="-45 90"/>
        <geom fromto="0 0 0 0 0 -.42" size=".06" mass="7.5"/>
        <body name="left_shin" pos="0 0 -.42">
          <joint name="left_knee" axis="0 1 0" range="0 140"/>
          <geom fromto="0 0 0 0 0 -.38" size=".045" mass="3.5"/>
          <body name="left_foot" pos="0 0 -.4">
            <joint name="left_ankle" axis="0 -1 0" range="-55 40"/>
            <geom type="box" pos=".04 0 -.035" size=".1 .045 .025" mass="1.2" conaffinity="1"/>
            <site name="left_toe" pos=".118 0 0"/>
          </body>
        </body>
      </body>
      <body name="right_thigh" pos="0 -.114 0">
        <joint name="right_hip" axis="0 -1 0" range="-45 90"/>
        <geom fromto="0 0 0 0 0 -.42" size=".06" mass="7.5"/>
        <body name="right_shin" pos="0 0 -.42">
          <joint name="right_knee" axis="0 1 0" range="0 140"/>
          <geom fromto="0 0 0 0 0 -.38" size=".045" mass="3.5"/>
          <body name="right_foot" pos="0 0 -.4">
            <joint name="right_ankle" axis="0 -1 0" range="-55 40"/>
            <geom type="box" pos=".04 0 -.035" size=".1 .045 .025" mass="1.2" conaffinity="1"/>
            <site name="right_toe" pos=".118 0 0"/>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <motor joint="left_hip" gear="220"/>
    <motor joint="left_knee" gear="250"/>
    <motor joint="left_ankle" gear="200"/>
    <motor joint="right_hip" gear="220"/>
    <motor joint="right_knee" gear="250"/>
    <motor joint="right_ankle" gear="200"/>
  </actuator>
</mujoco>
