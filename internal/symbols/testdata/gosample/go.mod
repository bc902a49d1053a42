module example.org/team/server

go 1.18

require example.com/dep v0.0.0

replace example.com/dep => ./dep
