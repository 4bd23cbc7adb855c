// The ways in which C++ programs get their arrays, with marks as in shapes.c.
#include <cstdlib>
#include <map>
#include <memory>
#include <vector>

#define APART __attribute__((noinline))

using Reals = std::vector<double>;

static void use(const void *block)
{
    __asm__ volatile("" : : "r"(block) : "memory");
}

template <class T> T *obtain(long n)
{
    return static_cast<T *>(std::malloc(n * sizeof(T)));
}

template <class T> struct Array {
    T *items;
    long size;
    explicit Array(long n) : items(new T[n]), size(n)
    {
    }
};

template <class T> struct PageAllocator {
    using value_type = T;
    T *allocate(std::size_t n)
    {
        void *block = nullptr;
        if (posix_memalign(&block, 4096, n * sizeof(T)))
            std::abort();
        return static_cast<T *>(block);
    }
    void deallocate(T *block, std::size_t)
    {
        std::free(block);
    }
};

struct Pool {
    template <class T> APART T *create(T *&array, long n)
    {
        array = obtain<T>(n);
        return array;
    }
};

struct Mesh {
    Reals m_x, m_y, m_mass, m_last;
    std::unique_ptr<int[]> m_index;
    double *m_raw, *m_pooled;
    APART Mesh(long n, Pool &pool)
        : m_mass(n),          // @ m_mass
          m_index(new int[n]) // @ m_index
    {
        m_x.resize(n);            // @ m_x
        this->m_y.assign(n, 1.0); // @ m_y
        m_raw = new double[n];    // @ m_raw
        pool.create(m_pooled, n); // @ m_pooled < obtain create
        finish(n);
        use(this);
    }
    APART void finish(long n)
    {
        m_last.resize(n); // @ m_last
    }
};

struct Pair {
    Reals re, im;
    APART explicit Pair(long n) : re(n), im(2 * n)
    {
    }
};

struct Buffer {
    Reals data;
    APART void fit(long n)
    {
        data.resize(n); // @ data
        use(this);
    }
};

APART Reals ramp(long n)
{
    Reals result(n);
    use(result.data());
    return result;
}

APART void fill(Reals &out, long n)
{
    out.assign(n, 2.0);
    use(out.data());
}

APART void smooth(Reals &values)
{
    Reals scratch(values.size()); // @ scratch
    use(scratch.data());
    values = scratch;
}

template <class T> APART void sweep(long n)
{
    std::vector<T> work(n); // @ work; work
    use(work.data());
}

APART Reals by_value(Reals values)
{
    use(values.data());
    return {};
}

int main(int argc, char **)
{
    long n = 4096L * argc;
    Reals a(n), b(2 * n, 1.0);                      // @ a; b
    Reals copy = a;                                 // @ copy
    auto made = Reals(n);                           // @ made
    auto owned = std::make_unique<double[]>(n);     // @ owned
    std::unique_ptr<float[]> adopted(new float[n]); // @ adopted
    double *raw = obtain<double>(n);                // @ raw < obtain
    Array<char> cold(n);                            // @ cold < Array
    Array<float> hot(n);                            // @ hot < Array
    std::vector<int, PageAllocator<int>> paged(n);  // @ paged < allocate
    Reals returned = ramp(n);                       // @ returned < ramp
    Reals filled, assigned, grown;
    fill(filled, n); // @ filled < fill
    assigned = b;    // @ assigned
    for (long i = 0; i < n; i++)
        grown.push_back(1.0); // @ grown
    std::map<long, double> sparse;
    sparse[n] = 1;               // @ sparse
    Reals nothing = by_value(a); // @ ?
    Pair wave(n);                // @ wave.re < Pair; wave.im < Pair
    auto *noise = new Pair(n);   // @ noise; noise->re < Pair; noise->im < Pair
    Pool pool;
    Mesh mesh(n, pool);
    Buffer buffer;
    buffer.fit(n);
    buffer.fit(64 * n);
    smooth(a);
    smooth(b);
    sweep<int>(n);
    sweep<double>(n);

    const void *all[] = {&a,      &b,       &copy,  &made,     &owned,  &adopted,  raw,
                         &cold,   &hot,     &paged, &returned, &filled, &assigned, &grown,
                         &sparse, &nothing, &wave,  noise,     &mesh,   &buffer};
    use(all);
}
