namespace db {
struct Log {
  int append(int n);
  int append(const char *s);
};
int Log::append(int n) { return n + 1; }
int Log::append(const char *s) { return s[0]; }
}

extern "C" int setCommand(int n) { return db::Log().append(n) + db::Log().append("x"); }
static int hidden(int n) { return setCommand(n); }
int main(int argc, char **) { return hidden(argc); }
