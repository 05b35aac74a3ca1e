CXXFLAGS = -std=c++17 -O2

main: main.o shop.o
	$(CXX) -o $@ $^

main.o shop.o: shop.h
